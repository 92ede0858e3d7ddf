// trv.load and trv.store become LLVM's own, under an scf.if unless the mask is known to hold.
// A boolean is a byte in memory, and any byte but zero is true.
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOWERSCALARACCESS
#include "triton-riscv/ToLLVM/Passes.h.inc"
} // namespace mlir::trv

using namespace mlir;

static Value toPointer(ImplicitLocOpBuilder &b, Value address) {
  return LLVM::IntToPtrOp::create(b, LLVM::LLVMPointerType::get(b.getContext()), address);
}

static unsigned alignmentOf(Type type, bool paired) {
  return type.getIntOrFloatBitWidth() / (paired ? 16 : 8);
}

static Value emitLoad(ImplicitLocOpBuilder &b, trv::LoadOp op) {
  bool boolean = op.getType().isInteger(1);
  Type type = boolean ? b.getI8Type() : op.getType();
  Value value = LLVM::LoadOp::create(b, type, toPointer(b, op.getAddress()),
                                     alignmentOf(type, op.getPaired()), op.getIsVolatile());
  if (!boolean)
    return value;
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, value,
                               arith::ConstantOp::create(b, b.getZeroAttr(type)));
}

static void lower(trv::LoadOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (matchPattern(op.getMask(), m_One())) {
    op.replaceAllUsesWith(emitLoad(b, op));
  } else {
    auto branch = scf::IfOp::create(b, op.getType(), op.getMask(), /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, emitLoad(b, op));
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, op.getOther());
    op.replaceAllUsesWith(branch.getResult(0));
  }
  op.erase();
}

static void lower(trv::StoreOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (!matchPattern(op.getMask(), m_One())) {
    auto branch = scf::IfOp::create(b, op.getMask(), /*withElseRegion=*/false);
    b.setInsertionPointToStart(branch.thenBlock());
  }
  Value value = op.getValue();
  if (value.getType().isInteger(1))
    value = arith::ExtUIOp::create(b, b.getI8Type(), value);
  LLVM::StoreOp::create(b, value, toPointer(b, op.getAddress()),
                        alignmentOf(value.getType(), op.getPaired()));
  op.erase();
}

static void lower(trv::PrefetchOp op) {
  constexpr int kRead = 0, kKeep = 3, kData = 1;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  LLVM::Prefetch::create(b, toPointer(b, op.getAddress()), kRead, kKeep, kData);
  op.erase();
}

namespace {

struct LowerScalarAccess : trv::impl::LowerScalarAccessBase<LowerScalarAccess> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (auto load = dyn_cast<trv::LoadOp>(op))
        lower(load);
      else if (auto store = dyn_cast<trv::StoreOp>(op))
        lower(store);
      else if (auto prefetch = dyn_cast<trv::PrefetchOp>(op))
        lower(prefetch);
    });
  }
};

} // namespace
