#include "Vectorize/Idioms.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::trv {

/// The first operand of `value`, if that is an `Op` whose second operand is `constant`.
template <typename Op>
static Value operandBeside(Value value, int64_t constant) {
  auto op = value ? value.getDefiningOp<Op>() : nullptr;
  return op && constantOf(op.getRhs()) == constant ? op.getLhs() : Value();
}

Value roundedToBfloat(Operation *op) {
  auto choice = dyn_cast<arith::SelectOp>(op);
  if (!choice || !choice.getType().isInteger(16))
    return nullptr;
  auto isNan = choice.getCondition().getDefiningOp<arith::CmpFOp>();
  auto narrowed = choice.getFalseValue().getDefiningOp<arith::TruncIOp>();
  if (!isNan || !narrowed || isNan.getPredicate() != arith::CmpFPredicate::UNE ||
      isNan.getLhs() != isNan.getRhs() || !isNan.getLhs().getType().isF32())
    return nullptr;
  Value rounded = operandBeside<arith::ShRUIOp>(narrowed.getIn(), 16);
  auto sum = rounded ? rounded.getDefiningOp<arith::AddIOp>() : nullptr;
  Value bits = sum ? operandBeside<arith::AddIOp>(sum.getLhs(), 0x7fff) : nullptr;
  auto cast = bits ? bits.getDefiningOp<arith::BitcastOp>() : nullptr;
  // Only for a NaN could the sum wrap, where the instruction saturates.
  bool matches =
      cast && cast.getIn() == isNan.getLhs() &&
      operandBeside<arith::ShRUIOp>(operandBeside<arith::AndIOp>(sum.getRhs(), 1), 16) == bits;
  return matches ? bits : nullptr;
}

Operation *arithmeticBehind(Value bits) {
  constexpr unsigned kUsesInRounding = 3;
  Value real = bits.getDefiningOp()->getOperand(0);
  Operation *op = real.getDefiningOp();
  return isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op) &&
                 real.getNumUses() == kUsesInRounding
             ? op
             : nullptr;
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
