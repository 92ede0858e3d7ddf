#include "Analysis/Combiners.h"
#include "Builder/Builder.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SPLITEXTREMES
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {
using Real = arith::CmpFPredicate;

Value isNan(Builder &b, Value x) { return arith::CmpFOp::create(b, Real::UNO, x, x); }

Value isEqual(Builder &b, Value x, Value y) {
  if (isa<FloatType>(x.getType()))
    return arith::CmpFOp::create(b, Real::OEQ, x, y);
  return b.compare(arith::CmpIPredicate::eq, x, y);
}

class ExtremeSplitter {
public:
  ExtremeSplitter(ReduceOp op, OperationName combiner)
      : b(op), values(op.getInputs()[0]), indices(op.getInputs()[1]), axis(op.getAxis()),
        combiner(combiner), extreme(b.reduce(values, axis, combiner)) {}

  Value findIndex() {
    Type type = getElementTypeOrSelf(indices);
    Value none = b.integer(type, llvm::maxIntN(type.getIntOrFloatBitWidth()));
    auto indexIfExtreme = [&](ValueRange in) {
      Value hit = isEqual(b, in[1], in[0]);
      if (is<arith::MaximumFOp, arith::MinimumFOp>())
        hit = b.bitOr(hit, isNan(b, in[1]));
      return Values{b.select(hit, in[2], none)};
    };
    Value hits =
        b.generic(shapeOf(values), {alongRow(extreme), values, indices}, indexIfExtreme)[0];
    Value index = b.reduce<arith::MinSIOp>(hits, axis);
    if (!is<arith::MaxNumFOp, arith::MinNumFOp>())
      return index;

    // Nothing equals the extreme of a row of NaN.
    SmallVector<AffineExpr> first = b.dimensions(shapeOf(index).size());
    first.insert(first.begin() + axis, b.getAffineConstantExpr(0));
    auto orFirst = [&](ValueRange in) { return Values{b.select(isNan(b, in[0]), in[1], in[2])}; };
    return b.generic(shapeOf(index), {extreme, {indices, first}, index}, orFirst)[0];
  }

  /// The two zeros tie, so the extreme alone may be another zero than the one at `index`.
  Value findValue(Value index) {
    auto type = dyn_cast<FloatType>(getElementTypeOrSelf(values));
    if (!type)
      return extreme;
    Value plus = b.zero(type), minus = b.constant(b.getFloatAttr(type, -0.0));
    Value anyZero = b.map(extreme, [&](ValueRange in) { return isEqual(b, in[0], plus); });
    while (!shapeOf(anyZero).empty())
      anyZero = b.reduce<arith::OrIOp>(anyZero, 0);

    auto isChosenMinus = [&](ValueRange in) {
      Value chosen = isEqual(b, in[0], in[2]), bits = b.bitsOf(in[1]);
      return Values{b.bitAnd(chosen, isEqual(b, bits, b.bitsOf(minus)))};
    };
    auto withSigns = [&] {
      Value hits = b.generic(shapeOf(values), {alongRow(index), values, indices}, isChosenMinus)[0];
      return Values{b.map({extreme, b.reduce<arith::OrIOp>(hits, axis)}, [&](ValueRange in) {
        Value zero = b.select(in[1], minus, plus);
        return b.select(isEqual(b, in[0], plus), zero, in[0]);
      })};
    };
    return b.branch(b.unlikely(b.unsplat(anyZero)), withSigns, [&] { return Values{extreme}; })[0];
  }

private:
  template <typename... Ops>
  bool is() const {
    return ((combiner.getStringRef() == Ops::getOperationName()) || ...);
  }

  Builder::Input alongRow(Value reduced) {
    SmallVector<AffineExpr> element = b.dimensions(shapeOf(values).size());
    element.erase(element.begin() + axis);
    return {reduced, element};
  }

  Builder b;
  Value values, indices;
  unsigned axis;
  OperationName combiner;
  Value extreme;
};

void splitExtremeFromIndex(ReduceOp op) {
  std::optional<OperationName> combiner = extremeWithIndex(op);
  if (!combiner)
    return;
  ExtremeSplitter splitter(op, *combiner);
  Value index = splitter.findIndex();
  op.getResult(1).replaceAllUsesWith(index);
  if (!op.getResult(0).use_empty())
    op.getResult(0).replaceAllUsesWith(splitter.findValue(index));
  op.erase();
}

struct SplitExtremes : impl::SplitExtremesBase<SplitExtremes> {
  void runOnOperation() override { getOperation().walk(splitExtremeFromIndex); }
};

} // namespace
} // namespace mlir::trv
