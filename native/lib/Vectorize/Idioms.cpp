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

Value raisedHalf(Operation *op) {
  auto bits = isa<arith::ShLIOp>(op) && constantOf(op->getOperand(1)) == 16
                  ? op->getOperand(0).getDefiningOp<arith::ExtUIOp>()
                  : nullptr;
  return bits && bits.getType().isInteger(32) && bits.getIn().getType().isInteger(16) ? bits.getIn()
                                                                                      : Value();
}

bool isLoneExtension(Operation *op) {
  auto isExtension = [](Operation *any) {
    return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(any);
  };
  if (!isExtension(op))
    return false;
  Value narrow = op->getOperand(0), wide = op->getResult(0);
  if (narrow.getType().isInteger(1) || bytesOf(wide.getType()) != 2 * bytesOf(narrow.getType()) ||
      (isa<arith::ExtFOp>(op) && !narrow.getType().isF16()))
    return false;
  auto needsWide = [&](Operation *user) {
    if (!isa<arith::MulFOp>(user))
      return isa<StoreOp, MultiplyAddOp>(user);
    return !isExtension(otherOperand(user, wide).getDefiningOp());
  };
  return llvm::any_of(wide.getUsers(), needsWide);
}

Value uniformBound(Operation *op, StrideAnalysis &analysis) {
  if (!isa<arith::MinNumFOp, arith::MaxNumFOp>(op) ||
      !isa<Float32Type, Float64Type>(op->getResult(0).getType()))
    return nullptr;
  for (Value operand : op->getOperands())
    if (!analysis.varies(operand) && !matchPattern(operand, m_Constant()))
      return operand;
  return nullptr;
}

SmallVector<Value> summands(AccumulateOp sum) {
  SmallVector<Value> narrow = llvm::map_to_vector(
      sum.getValues(), [&](Value value) { return narrowSummand(value, sum.getCombinerName()); });
  return llvm::is_contained(narrow, Value()) ? SmallVector<Value>(sum.getValues()) : narrow;
}

SmallVector<Value> segmentFields(Operation *op, StrideAnalysis &analysis, const CostModel &cpu) {
  auto store = dyn_cast<StoreOp>(op);
  auto whole = store ? store.getValue().getDefiningOp<ConcatenateOp>() : nullptr;
  auto low = whole ? whole.getLow().getDefiningOp<ConcatenateOp>() : nullptr;
  auto high = whole ? whole.getHigh().getDefiningOp<ConcatenateOp>() : nullptr;
  if (!low || !high || !cpu.storesSegments() || !constantOf(store.getMask()).value_or(0) ||
      analysis.constantStride(store.getAddress(), StrideAnalysis::Exact) != accessBytes(op))
    return {};
  return {low.getLow(), low.getHigh(), high.getLow(), high.getHigh()};
}

std::optional<FlaggedChoice> flaggedChoice(Operation *op, StrideAnalysis &analysis) {
  auto test = isa<arith::SelectOp>(op) ? op->getOperand(0).getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!test || test.getPredicate() != arith::CmpIPredicate::ne ||
      !test.getLhs().getType().isInteger(1) ||
      analysis.varies(test.getLhs()) == analysis.varies(test.getRhs()))
    return std::nullopt;
  Type type = op->getResult(0).getType();
  if (type.isInteger(1) || type.isF16() || type.isBF16())
    return std::nullopt;
  bool swaps = analysis.varies(test.getRhs());
  return FlaggedChoice{test->getOperand(swaps), test->getOperand(!swaps)};
}

Value roundedToInteger(Operation *op) {
  auto rounding =
      isa<arith::FPToSIOp>(op) ? op->getOperand(0).getDefiningOp<math::RoundEvenOp>() : nullptr;
  bool fits = rounding && rounding.getType().isF32() &&
              op->getResult(0).getType().getIntOrFloatBitWidth() <= 32;
  return fits ? rounding.getOperand() : Value();
}

} // namespace mlir::trv
