#include "Vectorize/Idioms.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::trv {

Operation *arithmeticBehind(RoundToBfloatOp rounding) {
  Operation *op = rounding.getReal().getDefiningOp();
  bool isArithmetic = isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op);
  return isArithmetic && op->hasOneUse() ? op : nullptr;
}

SmallVector<Value> byteFactors(Operation *op) {
  if (!isa<arith::MulIOp>(op) || !op->getResult(0).getType().isInteger(16))
    return {};
  auto lhs = op->getOperand(0).getDefiningOp<arith::ExtSIOp>(),
       rhs = op->getOperand(1).getDefiningOp<arith::ExtSIOp>();
  if (!lhs || !rhs || !lhs.getIn().getType().isInteger(8) || !rhs.getIn().getType().isInteger(8))
    return {};
  return {lhs.getIn(), rhs.getIn()};
}

Value roundedToInteger(Operation *op) {
  auto rounding =
      isa<arith::FPToSIOp>(op) ? op->getOperand(0).getDefiningOp<math::RoundEvenOp>() : nullptr;
  bool fits = rounding && rounding.getType().isF32() &&
              op->getResult(0).getType().getIntOrFloatBitWidth() <= 32;
  return fits ? rounding.getOperand() : Value();
}

} // namespace mlir::trv
