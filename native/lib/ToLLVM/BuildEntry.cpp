// Turns the kernel into a triton_riscv_kernel (abi.h). The arguments are loaded before the loop
// and the body sits inside it, so that LLVM hoists all that does not depend on the program id.
//
//   func @k(%p, %x, ...) { BODY }   ->   func @k_programs(%arguments, ..., %begin, %end, ...) {
//                                          %p = load %arguments[0]
//                                          for %x in [%begin, %end) { BODY }
//                                        }
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_BUILDENTRY
#include "triton-riscv/ToLLVM/Passes.h.inc"
} // namespace mlir::trv

using namespace mlir;
using namespace mlir::trv;

static SmallVector<func::FuncOp> findKernels(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return function.isPublic() && !function.isExternal();
  });
}

static bool hasHiddenArguments(func::FuncOp kernel) {
  if (kernel.getNumArguments() < kHiddenArguments)
    return false;
  ArrayRef<Type> hidden = kernel.getArgumentTypes().take_back(kHiddenArguments);
  return hidden[kArena].isInteger(64) &&
         llvm::all_of(hidden.take_front(kArena), [](Type type) { return type.isInteger(32); });
}

FailureOr<KernelInfo> trv::describeKernel(ModuleOp module, StringRef symbol) {
  SmallVector<func::FuncOp> kernels = findKernels(module);
  if (kernels.size() != 1)
    return module.emitError("expected one kernel (a public func.func), found ") << kernels.size();
  func::FuncOp kernel = kernels.front();
  if (kernel.getNumResults() || !hasHiddenArguments(kernel))
    return kernel.emitError("a kernel returns nothing, and its last arguments are three program "
                            "ids and three grid extents (i32) and the arena (i64)");

  KernelInfo info;
  StringRef name = kernel.getName();
  name.consume_back(kKernelSuffix);
  info.name = name.str();
  info.symbol = symbol.empty() ? info.name + "_programs" : symbol.str();
  if (auto bytes = kernel->getAttrOfType<IntegerAttr>(kArenaBytesAttr))
    info.arenaBytes = bytes.getInt();
  for (auto [index, type] :
       llvm::enumerate(kernel.getArgumentTypes().drop_back(kHiddenArguments))) {
    if (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() > 64)
      return kernel.emitError("argument ")
             << index << " has type " << type << ", which is not a scalar of up to 64 bits";
    llvm::raw_string_ostream(info.arguments.emplace_back()) << type;
  }
  return info;
}

static Value loadAt(ImplicitLocOpBuilder &b, Value base, int offset, Type type) {
  Value address =
      LLVM::GEPOp::create(b, base.getType(), b.getI8Type(), base, ArrayRef<LLVM::GEPArg>{offset});
  if (!type.isInteger(1))
    return LLVM::LoadOp::create(b, type, address, type.getIntOrFloatBitWidth() / 8);
  return arith::TruncIOp::create(b, type, LLVM::LoadOp::create(b, b.getI8Type(), address));
}

namespace {

enum EntryArgument : unsigned { kSlots, kArenaPointer, kGrid, kBegin, kEnd, kY, kZ, kCount };

func::FuncOp declareEntry(ImplicitLocOpBuilder &b, StringRef symbol) {
  SmallVector<Type> types(kCount, b.getI32Type());
  types[kSlots] = types[kArenaPointer] = types[kGrid] = LLVM::LLVMPointerType::get(b.getContext());
  auto entry = func::FuncOp::create(b, symbol, b.getFunctionType(types, {}));
  auto notNegative =
      LLVM::ConstantRangeAttr::get(b.getContext(), APInt(32, 0), APInt::getSignedMinValue(32));
  for (unsigned index : {kBegin, kEnd, kY, kZ}) {
    entry.setArgAttr(index, LLVM::LLVMDialect::getSExtAttrName(), b.getUnitAttr());
    entry.setArgAttr(index, LLVM::LLVMDialect::getNoUndefAttrName(), b.getUnitAttr());
    entry.setArgAttr(index, LLVM::LLVMDialect::getRangeAttrName(), notNegative);
  }
  return entry;
}

void buildEntry(func::FuncOp kernel, const KernelInfo &info) {
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel);
  func::FuncOp entry = declareEntry(b, info.symbol);
  Region &body = entry.getBody();
  Block *start = entry.addEntryBlock();
  Block *loop = b.createBlock(&body, body.end(), b.getI32Type(), b.getLoc());
  Block *next = b.createBlock(&body, body.end());
  Block *done = b.createBlock(&body, body.end());
  func::ReturnOp::create(b);
  Value x = loop->getArgument(0), begin = entry.getArgument(kBegin), end = entry.getArgument(kEnd);
  auto isBeforeEnd = [&](Value id) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, id, end);
  };

  b.setInsertionPointToEnd(start);
  SmallVector<Value> arguments;
  for (auto [slot, type] : llvm::enumerate(kernel.getArgumentTypes().drop_back(kHiddenArguments)))
    arguments.push_back(loadAt(b, entry.getArgument(kSlots), 8 * slot, type));
  arguments.append({x, entry.getArgument(kY), entry.getArgument(kZ)});
  for (int axis : {0, 1, 2})
    arguments.push_back(loadAt(b, entry.getArgument(kGrid), 4 * axis, b.getI32Type()));
  arguments.push_back(
      LLVM::PtrToIntOp::create(b, b.getI64Type(), entry.getArgument(kArenaPointer)));
  cf::CondBranchOp::create(b, isBeforeEnd(begin), loop, begin, done, ValueRange());

  b.setInsertionPointToEnd(loop);
  cf::BranchOp::create(b, &kernel.front(), arguments);
  for (Block &block : kernel.getBody()) {
    if (auto exit = dyn_cast<func::ReturnOp>(block.getTerminator())) {
      b.setInsertionPoint(exit);
      cf::BranchOp::create(b, next);
      exit.erase();
    }
  }
  body.getBlocks().splice(next->getIterator(), kernel.getBody().getBlocks());
  kernel.erase();

  b.setInsertionPointToEnd(next);
  Value one = arith::ConstantOp::create(b, b.getI32IntegerAttr(1));
  Value following = arith::AddIOp::create(b, x, one, arith::IntegerOverflowFlags::nsw);
  cf::CondBranchOp::create(b, isBeforeEnd(following), loop, following, done, ValueRange());
}

struct BuildEntry : trv::impl::BuildEntryBase<BuildEntry> {
  using BuildEntryBase::BuildEntryBase;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<KernelInfo> info = describeKernel(module, symbol);
    if (failed(info))
      return signalPassFailure();
    buildEntry(findKernels(module).front(), *info);
    module->setAttr(LLVM::LLVMDialect::getIdentAttrName(),
                    StringAttr::get(&getContext(), info->toIdent()));
  }
};

} // namespace
