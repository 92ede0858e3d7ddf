#include "Lowering.h"

namespace mlir::trv {

/// The minimum or maximum that `select(condition, x, y)` spells, if any. For floats that is
/// `x > y or x != x`, as Inductor writes it: without the second test a NaN's fate depends on order.
static StringRef spelledExtremum(arith::SelectOp select) {
  Value x = select.getTrueValue(), y = select.getFalseValue();
  auto compares = [&](Operation *op, Value lhs, Value rhs) {
    return op && op->getOperand(0) == lhs && op->getOperand(1) == rhs;
  };
  if (auto order = select.getCondition().getDefiningOp<arith::CmpIOp>()) {
    StringRef predicate = stringifyCmpIPredicate(order.getPredicate()); // Such as "sgt".
    if (predicate.size() < 3 || (!compares(order, x, y) && !compares(order, y, x)))
      return {};
    bool greatest = (predicate[1] == 'g') == compares(order, x, y);
    if (predicate[0] == 's')
      return greatest ? "arith.maxsi" : "arith.minsi";
    return greatest ? "arith.maxui" : "arith.minui";
  }
  auto either = select.getCondition().getDefiningOp<arith::OrIOp>();
  if (!either)
    return {};
  auto order = either.getLhs().getDefiningOp<arith::CmpFOp>();
  auto isNan = either.getRhs().getDefiningOp<arith::CmpFOp>();
  if (!compares(order, x, y) || !compares(isNan, x, x) ||
      isNan.getPredicate() != arith::CmpFPredicate::UNE)
    return {};
  if (order.getPredicate() == arith::CmpFPredicate::OGT)
    return "arith.maximumf";
  return order.getPredicate() == arith::CmpFPredicate::OLT ? "arith.minimumf" : "";
}

/// The one operation with an identity that the combiner amounts to, if there is one.
static std::optional<OperationName> simpleCombiner(tt::ReduceOp op, Type type) {
  Block &body = op.getCombiner().front();
  Operation *last = body.getTerminator()->getOperand(0).getDefiningOp();
  if (op.getNumOperands() != 1 || !last || last->getNumOperands() < 2 || !isMemoryEffectFree(op))
    return std::nullopt;
  for (Value argument : body.getArguments())
    if (!llvm::is_contained(last->getOperands().take_back(2), argument))
      return std::nullopt;
  OperationName name = last->getName();
  if (auto select = dyn_cast<arith::SelectOp>(last))
    if (StringRef extremum = spelledExtremum(select); !extremum.empty())
      name = OperationName(extremum, op.getContext());
  return Builder::identityOf(name, type) ? std::optional(name) : std::nullopt;
}

static void lowerCombiner(Lowering &b, Operation *from, Operation *to) {
  b.lowerRegion(from->getRegion(0), to->getRegion(0),
                [&](ValueRange results) { YieldOp::create(b, results); });
}

/// Triton's argmax keeps the earlier pair if `x > y`, perhaps `or (x == y and i < j)`; argmin is
/// alike. Every order of the elements then treats NaN differently, and Triton means it to be passed
/// over.
static void passOverNan(ReduceOp op) {
  Block &body = op.getCombiner().front();
  if (op.getNumResults() != 2)
    return;
  auto choice = [&](unsigned input) {
    auto select = body.getTerminator()->getOperand(input).getDefiningOp<arith::SelectOp>();
    bool keepsEarlier = select && select.getTrueValue() == body.getArgument(input) &&
                        select.getFalseValue() == body.getArgument(input + 2);
    return keepsEarlier ? select : arith::SelectOp();
  };
  arith::SelectOp value = choice(0), index = choice(1);
  if (!value || !index || value.getCondition() != index.getCondition())
    return;

  using P = arith::CmpFPredicate;
  Value later = value.getFalseValue();
  auto compares = [&](Value condition, P predicate) {
    auto compare = condition.getDefiningOp<arith::CmpFOp>();
    return compare && compare.getPredicate() == predicate &&
           compare.getLhs() == value.getTrueValue() && compare.getRhs() == later;
  };
  Value order = value.getCondition();
  if (auto either = order.getDefiningOp<arith::OrIOp>()) {
    auto tie = either.getRhs().getDefiningOp<arith::AndIOp>();
    if (constantOf(either.getRhs()) == 0 || (tie && compares(tie.getLhs(), P::OEQ)))
      order = either.getLhs();
  }
  if (!compares(order, P::OGT) && !compares(order, P::OLT))
    return;

  Builder b(value->isBeforeInBlock(index) ? value : index);
  Value keeps = b.bitOr(value.getCondition(), arith::CmpFOp::create(b, P::UNO, later, later));
  value.getConditionMutable().assign(keeps);
  index.getConditionMutable().assign(keeps);
}

static Values lower(Lowering &b, tt::ReduceOp op) {
  Value block = b[op.getSrcs().front()];
  Shape shape(shapeOf(block));
  shape.erase(shape.begin() + op.getAxis());
  Type type = getElementTypeOrSelf(block);
  Type wide = isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32 ? b.getF32Type() : type;

  if (std::optional<OperationName> combiner = simpleCombiner(op, wide)) {
    // Triton flattens a block to reduce all of it. Reducing its axes in turn needs no such copy.
    auto flattened = op.getSrcs().front().getDefiningOp<tt::ReshapeOp>();
    if (flattened && shape.empty())
      block = b[flattened.getSrc()];
    block = b.convertBlock(block, wide);
    while (shapeOf(block).size() > shape.size())
      block = b.reduce(block, op.getAxis(), *combiner);
    return {b.convertBlock(shape.empty() ? b.unsplat(block) : block, type)};
  }

  Values inputs = b.operandsOf(op);
  SmallVector<Type> types;
  for (Value input : inputs)
    types.push_back(RankedTensorType::get(shape, getElementTypeOrSelf(input)));
  auto general = ReduceOp::create(b, types, inputs, op.getAxis());
  lowerCombiner(b, op, general);
  passOverNan(general);
  Values results;
  for (Value result : general.getResults())
    results.push_back(shape.empty() ? b.unsplat(result) : result);
  return results;
}

static Values lower(Lowering &b, tt::ScanOp op) {
  Values inputs = b.operandsOf(op);
  auto scan = ScanOp::create(b, TypeRange(inputs), inputs, op.getAxis(), op.getReverse());
  lowerCombiner(b, op, scan);
  return scan.getResults();
}

static Value lower(Lowering &b, tt::HistogramOp op) {
  Value values = b[op.getSrc()];
  if (op.getMask())
    values = b.map(b.operandsOf(op), [&](ValueRange in) -> Value {
      return arith::SelectOp::create(b, in[1], in[0], b.integer(b.getI32Type(), -1));
    });
  return HistogramOp::create(b, op.getType(), values);
}

std::optional<Values> lowerReduction(Lowering &b, Operation *op) {
  return dispatch<tt::ReduceOp, tt::ScanOp, tt::HistogramOp>(
      op, [&](auto typed) { return lower(b, typed); });
}

} // namespace mlir::trv
