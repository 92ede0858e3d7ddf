#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FREEZEOPENRESULTS
#include "triton-riscv/ToLLVM/Passes.h.inc"

namespace {

bool mayBePoison(Operation *op) {
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return true;
  APInt amount;
  return isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op) &&
         !(matchPattern(op->getOperand(1), m_ConstantInt(&amount)) &&
           amount.ult(amount.getBitWidth()));
}

struct FreezeOpenResults : impl::FreezeOpenResultsBase<FreezeOpenResults> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!mayBePoison(op) || !LLVM::isCompatibleType(op->getResult(0).getType()))
        return;
      OpBuilder builder(op->getContext());
      builder.setInsertionPointAfter(op);
      auto frozen = LLVM::FreezeOp::create(builder, op->getLoc(), op->getResult(0));
      op->getResult(0).replaceAllUsesExcept(frozen, frozen);
    });
  }
};

} // namespace
} // namespace mlir::trv
