// Buffers come from the thread's arena, not from malloc: a failed assertion abandons a program, and
// would leak them. No buffer leaves the block that allocates it, so one walk can place them all.

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/Stock/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_ALLOCATEINARENA
#include "triton-riscv/Stock/Passes.h.inc"

/// The last operation in its block that may touch the buffer, also through a view or a loop result.
static Operation *lastUser(memref::AllocOp buffer) {
  Operation *last = buffer;
  SetVector<Operation *> holders;
  holders.insert(buffer);
  for (size_t i = 0; i < holders.size(); ++i) {
    if (last->isBeforeInBlock(holders[i]))
      last = holders[i];
    for (Value result : holders[i]->getResults())
      if (isa<BaseMemRefType>(result.getType()))
        for (Operation *user : result.getUsers())
          holders.insert(buffer->getBlock()->findAncestorOpInBlock(*user));
  }
  return last;
}

namespace {

struct Placement {
  memref::AllocOp buffer;
  Operation *lastUser;
  int64_t begin, end;
};

class Planner {
public:
  void plan(Operation *op) {
    if (auto buffer = dyn_cast<memref::AllocOp>(op); buffer && isOurs(buffer))
      place(buffer);
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        plan(&inner);
    llvm::erase_if(live, [&](const Placement &placed) { return placed.lastUser == op; });
  }

  SmallVector<Placement> all;
  int64_t bytes = 0;

private:
  /// Buddy may add buffers, which it frees itself.
  static bool isOurs(memref::AllocOp buffer) {
    return buffer.getType().hasStaticShape() &&
           llvm::none_of(buffer->getUsers(), llvm::IsaPred<memref::DeallocOp>);
  }

  /// In the first gap that is large enough.
  void place(memref::AllocOp buffer) {
    MemRefType type = buffer.getType();
    int64_t element = DataLayout::closest(buffer).getTypeSize(type.getElementType());
    int64_t size = llvm::alignTo(type.getNumElements() * element, 64), begin = 0;
    auto *next = live.begin();
    for (; next != live.end() && next->begin < begin + size; ++next)
      begin = next->end;
    all.push_back(*live.insert(next, {buffer, lastUser(buffer), begin, begin + size}));
    bytes = std::max(bytes, begin + size);
  }

  /// In order of address.
  SmallVector<Placement> live;
};

struct AllocateInArena : impl::AllocateInArenaBase<AllocateInArena> {
  void runOnOperation() override {
    LLVMTypeConverter converter(&getContext());
    for (auto kernel : getOperation().getOps<func::FuncOp>()) {
      Planner planner;
      planner.plan(kernel);
      if (planner.all.empty())
        continue;
      if (kernel.getNumArguments() < kHiddenArguments) {
        kernel.emitError("a kernel must end with the hidden arguments of the Linalg stage");
        return signalPassFailure();
      }
      Value arena = kernel.getArguments().take_back(kHiddenArguments)[kArena];
      for (Placement &placed : planner.all) {
        MemRefType type = placed.buffer.getType();
        ImplicitLocOpBuilder b(placed.buffer.getLoc(), placed.buffer);
        Value offset = arith::ConstantOp::create(b, b.getI64IntegerAttr(placed.begin));
        Value address = arith::AddIOp::create(b, arena, offset);
        Value pointer = LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(), address);
        Value descriptor =
            MemRefDescriptor::fromStaticShape(b, b.getLoc(), converter, type, pointer);
        placed.buffer->replaceAllUsesWith(UnrealizedConversionCastOp::create(b, type, descriptor));
        placed.buffer.erase();
      }
      kernel->setAttr(kArenaBytesAttr, Builder(kernel).getI64IntegerAttr(planner.bytes));
    }
  }
};

} // namespace
} // namespace mlir::trv
