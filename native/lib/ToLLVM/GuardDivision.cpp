// Masked-off lanes often divide by zero. That is harmless on a GPU, but undefined in LLVM and a
// trap on x86. So a risky divisor (0, or -1 if signed) becomes 1 and multiplies the quotient:
//
//   x / d   ->   x / (risky ? 1 : d) * (risky ? d : 1)
//
// As in NumPy, x / 0 and x % 0 are 0, and MIN / -1 wraps. The guard depends on the divisor alone,
// so it leaves a loop whenever the divisor does.
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_GUARDDIVISION
#include "triton-riscv/ToLLVM/Passes.h.inc"
} // namespace mlir::trv

using namespace mlir;

static void guard(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op);
  Value divisor = op->getOperand(1);
  Type resultType = divisor.getType();
  // Indices are the compiler's own, and never divide by zero.
  if (getElementTypeOrSelf(resultType).isIndex())
    return;
  if (auto uniform = divisor.getDefiningOp<vector::BroadcastOp>())
    divisor = uniform.getSource();
  APInt known;
  if (matchPattern(divisor, m_ConstantInt(&known)) && !known.isZero() &&
      !(isSigned && known.isAllOnes()))
    return;

  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = divisor.getType();
  auto spread = [&](Value value) -> Value {
    return type == resultType ? value : vector::BroadcastOp::create(b, resultType, value);
  };
  // Lanes past the vector length are poison, which no comparison would catch.
  if (LLVM::isCompatibleType(type))
    divisor = LLVM::FreezeOp::create(b, divisor);
  Value one = arith::ConstantOp::create(b, b.getOneAttr(type));
  Value risky = isSigned ? arith::CmpIOp::create(b, arith::CmpIPredicate::ule,
                                                 arith::AddIOp::create(b, divisor, one), one)
                         : arith::CmpIOp::create(b, arith::CmpIPredicate::ult, divisor, one);
  op->setOperand(1, spread(arith::SelectOp::create(b, risky, one, divisor)));
  if (isa<arith::RemSIOp, arith::RemUIOp>(op))
    return;

  Value factor = spread(arith::SelectOp::create(b, risky, divisor, one));
  b.setInsertionPointAfter(op);
  auto quotient = arith::MulIOp::create(b, op->getResult(0), factor);
  op->getResult(0).replaceAllUsesExcept(quotient, quotient);
}

namespace {

struct GuardDivision : trv::impl::GuardDivisionBase<GuardDivision> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
        guard(op);
    });
  }
};

} // namespace
