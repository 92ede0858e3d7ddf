// With r = 1 / d and q = x * r, both rounded to nearest, q + (x - q * d) * r in two fused steps is
// x / d correctly rounded, unless something overflows or underflows (Brisebarre, Muller and Raina,
// "Accelerating correctly rounded floating-point division when the divisor is known in advance").
#include "Builder/Builder.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "Vectorize/LoopShape.h"
#include "triton-riscv/Vectorize/Passes.h"

#include "mlir/IR/Matchers.h"

namespace mlir::trv {
namespace {

class Division {
public:
  explicit Division(arith::DivFOp op) : op(op), b(op), x(op.getLhs()), d(op.getRhs()) {}

  /// With x in [2^-96, 2^64) and d in [2^-60, 2^28), the residue is exact and the quotient normal.
  void byUniform() {
    Value isOdd = isOutside(magnitude(d), exponent(-60), exponents(60 + 28));
    Value span = b.select(isOdd, exponents(0), exponents(96 + 64));
    Value r = arith::DivFOp::create(b, number(1), d);
    replace(r, isOutside(magnitude(x), exponent(-96), span), [&] { return r; });
  }

  /// The same holds if x, 1 / d and their product all have a square that is finite and not 0.
  void byVarying() {
    constexpr int64_t kLargestFinite = 0x7f7fffff;
    auto estimate = [&] { return EstimateReciprocalOp::create(b, d.getType(), d); };
    Value r = estimate(), square = times(x, x);
    square = times(square, times(r, r));
    Value doubt = isOutside(b.bitsOf(square), word(1), word(kLargestFinite));

    // Two steps of third order round the reciprocal to nearest for all significands but 0x8efa43
    // and 0xd0dd0d, and with those two each quotient is still right: both by trying all. With 1
    // itself in the first step, 1 / 0xffffff would be wrong.
    r = refine(r, arith::SubFOp::create(b, number(1 + 0x1p-23F), times(d, r)));
    r = refine(r, multiplyAdd(negated(d), r, number(1)));
    replace(r, doubt, estimate);
  }

private:
  Value number(float value) { return b.constant(b.getF32FloatAttr(value)); }
  Value word(int64_t value) { return b.integer(b.getI32Type(), int32_t(value)); }
  Value times(Value lhs, Value rhs) { return arith::MulFOp::create(b, lhs, rhs); }
  Value negated(Value real) { return arith::NegFOp::create(b, real); }
  Value multiplyAdd(Value lhs, Value rhs, Value addend) {
    return math::FmaOp::create(b, lhs, rhs, addend);
  }
  Value refine(Value r, Value error) { return multiplyAdd(multiplyAdd(error, error, error), r, r); }

  /// The bits without the sign, with the exponent at the top.
  Value magnitude(Value real) {
    Value bits = b.bitsOf(real);
    return b.add(bits, bits);
  }
  Value exponents(int64_t count) { return word(count << 24); }
  Value exponent(int64_t power) { return exponents(127 + power); }
  Value isOutside(Value bits, Value first, Value span) {
    return b.compare(arith::CmpIPredicate::uge, b.sub(bits, first), span);
  }

  /// `roughly` builds any number with the reciprocal's sign, that is infinite or NaN where it is.
  void replace(Value r, Value doubt, function_ref<Value()> roughly) {
    Value q = times(x, r);
    q = multiplyAdd(multiplyAdd(q, negated(d), x), r, q);
    // Zeros are common, and need only their sign.
    op.replaceAllUsesWith(repaired(q, doubt, [&] {
      auto isNotZero = [&](Value real) {
        return arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, real, number(0));
      };
      Value zero = times(x, roughly()), differs = isNotZero(x);
      differs = b.bitOr(differs, isNotZero(zero));
      return repaired(zero, b.bitAnd(differs, doubt), [&] { return b.clone(*op)->getResult(0); });
    }));
    op.erase();
  }

  Value repaired(Value usual, Value doubt, function_ref<Value()> mend) {
    auto repair = RepairOp::create(b, usual.getType(), doubt, usual);
    b.fill(repair.getRegion(), {}, [&](ValueRange) { return Values{mend()}; });
    return repair.getResult(0);
  }

  arith::DivFOp op;
  Builder b;
  Value x, d;
};

/// Those of a vector loop that run in each strip, by a divisor that varies or by one that does not.
SmallVector<arith::DivFOp> findDivisions(LoopOp loop, bool byVarying) {
  StrideAnalysis analysis(loop);
  SmallVector<arith::DivFOp> found;
  loop.getBody()->walk([&](arith::DivFOp division) {
    // LLVM multiplies by a reciprocal that is exact.
    APFloat constant(0.0F);
    bool isExact = matchPattern(division.getRhs(), m_ConstantFloat(&constant)) &&
                   constant.getExactInverse(nullptr);
    if (division.getType().isF32() && !isExact && isa<LoopOp>(division->getParentOp()) &&
        analysis.varies(division) && analysis.varies(division.getRhs()) == byVarying)
      found.push_back(division);
  });
  return found;
}

/// Each step of a refinement needs the last, so it pays only with long vectors. It is tried on a
/// copy, since it takes registers and so may shorten them.
void refineReciprocals(LoopOp loop, const CostModel &cpu) {
  if (findDivisions(loop, /*byVarying=*/true).empty() || scanOf(loop))
    return;
  auto copy = cast<LoopOp>(Builder(loop).clone(*loop));
  for (arith::DivFOp division : findDivisions(copy, /*byVarying=*/true))
    Division(division).byVarying();
  LoopShape shape(copy, cpu);
  if (!shape.isValid() || !cpu.refinesReciprocals(shape.chooseWidth()))
    return copy.erase();
  loop->replaceAllUsesWith(copy);
  loop.erase();
}

void divideByReciprocals(LoopOp loop, const CostModel &cpu) {
  if (loop.getUsually().value_or(loop.getExtent()) >= cpu.fewestQuotients()) {
    SmallVector<arith::DivFOp> divisions = findDivisions(loop, /*byVarying=*/false);
    for (arith::DivFOp division : divisions)
      Division(division).byUniform();
    if (!divisions.empty())
      loop.walk([](LoopOp inner) { hoistInvariants(inner, /*loads=*/false); });
  }
  refineReciprocals(loop, cpu);
}

} // namespace

#define GEN_PASS_DEF_DIVIDEBYRECIPROCALS
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

struct DivideByReciprocals : TargetPass<impl::DivideByReciprocalsBase<DivideByReciprocals>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    getOperation().walk([&](LoopOp loop) {
      if (scalable && loop.getVector() && !loop.getCold())
        divideByReciprocals(loop, costModel());
    });
  }
};

} // namespace
} // namespace mlir::trv
