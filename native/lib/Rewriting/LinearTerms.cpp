#include "Rewriting/LinearTerms.h"

#include "Rewriting/Simplify.h"

namespace mlir::trv {

Value LinearTerms::stride(Value value) {
  if (Value known = strides.lookup(value))
    return known;
  std::optional<int64_t> step = constantStride(value, Assumed);
  Value result =
      step ? Builder(loop).integer(value.getType(), *step) : computeStride(value.getDefiningOp());
  return strides[value] = result;
}

Value LinearTerms::computeStride(Operation *op) {
  Builder b(op);
  Value lhs = op->getOperand(0);
  if (op->getNumOperands() == 1)
    return b.convert(stride(lhs), op->getResult(0).getType());
  Value rhs = op->getOperand(1);
  bool adds = isa<arith::AddIOp, arith::SubIOp>(op);
  return b.repeat(
      op, {adds || varies(lhs) ? stride(lhs) : lhs, adds || varies(rhs) ? stride(rhs) : rhs});
}

Value LinearTerms::at(Value value, Value index) {
  if (!varies(value))
    return value;
  if (Value known = instances.lookup({value, index}))
    return known;
  Value result = index;
  if (Operation *op = value.getDefiningOp()) {
    SmallVector<Value, 2> operands;
    for (Value operand : op->getOperands())
      operands.push_back(at(operand, index));
    result = Builder(op).repeat(op, operands);
  } else if (!index) {
    result = Builder(loop).i64(0);
  }
  return instances[{value, index}] = result;
}

Value LinearTerms::first(Value value) { return at(value, loop.getLower()); }

Value LinearTerms::base(Value address) {
  if (isLinear(address, Exact) || constantOf(loop.getLower()) == 0)
    return start(address);
  // Index 0 lies outside the loop, where an offset may well have overflowed.
  Value anchor = first(address), step = stride(address);
  Builder b(address.getDefiningOp());
  return b.sub(anchor, b.mul(loop.getLower(), step));
}

std::optional<LinearForm> linearForm(Value value, ArrayRef<LoopOp> nest,
                                     StrideAnalysis::Mode mode) {
  LinearForm form{value, Values(nest.size())};
  for (size_t depth = nest.size(); depth--;) {
    LinearTerms terms(nest[depth]);
    if (!terms.isLinear(form.base, mode))
      return std::nullopt;
    form.strides[depth] = terms.stride(form.base);
    form.base = terms.start(form.base);
  }
  auto hoist = [&](Value term) { return nest.empty() || hoistValue(term, nest.front()); };
  return hoist(form.base) && llvm::all_of(form.strides, hoist) ? std::optional(form) : std::nullopt;
}

std::pair<Value, Value> reach(Builder &b, ValueRange strides, ValueRange lasts) {
  Value zero = b.i64(0), low = zero, high = zero;
  for (auto [stride, last] : llvm::zip_equal(strides, lasts)) {
    Value wide = b.convert(stride, b.getI64Type());
    if (constantOf(last)) {
      Value span = b.mul(wide, last);
      low = b.add(low, b.minimum(span, zero));
      high = b.add(high, b.maximum(span, zero));
    } else {
      low = b.add(low, b.mul(b.minimum(wide, zero), last));
      high = b.add(high, b.mul(b.maximum(wide, zero), last));
    }
  }
  return {low, high};
}

Value overflows(Builder &b, const LinearForm &form, ValueRange lasts) {
  auto [low, high] = reach(b, form.strides, lasts);
  Value base = b.convert(form.base, b.getI64Type());
  Value under = b.compare(arith::CmpIPredicate::slt, b.add(base, low), b.i64(INT32_MIN));
  Value over = b.compare(arith::CmpIPredicate::sgt, b.add(base, high), b.i64(INT32_MAX));
  return b.bitOr(under, over);
}

} // namespace mlir::trv
