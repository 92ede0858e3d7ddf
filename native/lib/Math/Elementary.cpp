#include "Elementary.h"

#include "Polynomials.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Dialect/Trv/Ops.h"

namespace mlir::trv::elementary {
namespace {

using llvm::numbers::ln2;
using llvm::numbers::log2e;
using Coefficients = ArrayRef<double>;
using Exprs = SmallVector<Expr, 2>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A constant to more than double precision, as a sum.
struct Constant {
  double high, middle, low = 0;

  /// The same sum in parts that `x`'s type holds exactly.
  Constant partsFor(Expr x) const {
    if (x.width() == 64)
      return *this;
    double first = float(high), second = float(high - first + middle);
    return {first, second, float(high - first - second + middle)};
  }
};
constexpr Constant kLn2{ln2, 2.3190468138462996e-17};
constexpr Constant kLog2E{log2e, 2.0355273740931033e-17};
constexpr Constant kLog10E{0.4342944819032518, 1.098319650216765e-17};
constexpr Constant kHalfPi{1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33};

template <typename T>
T byWidth(Expr x, T single, T wide) {
  return x.width() == 32 ? single : wide;
}
int fractionBits(Expr x) { return byWidth(x, 23, 52); }
int exponentBias(Expr x) { return byWidth(x, 127, 1023); }
double power(int exponent) { return std::ldexp(1.0, exponent); }

/// `factor` times the polynomial, by Horner's rule. RVV's multiply-add takes no scalar addend, so
/// the first step costs two instructions either way; unfused, it needs no vector of constants.
Expr polynomial(Expr x, Coefficients c, double factor = 1) {
  Expr sum = x * (c.back() * factor) + c[c.size() - 2] * factor;
  for (double coefficient : llvm::reverse(c.drop_back(2)))
    sum = fma(sum, x, coefficient * factor);
  return sum;
}

Expr polynomial(Expr x, Coefficients single, Coefficients wide, double factor = 1) {
  return polynomial(x, byWidth(x, single, wide), factor);
}

/// `usual`, or where `condition` holds, what `repair` builds.
Exprs unlessRare(Expr condition, const Exprs &usual, function_ref<Exprs()> repair) {
  Builder &builder = *condition.builder;
  Values values = llvm::to_vector_of<Value>(usual);
  auto branch = RepairOp::create(builder, TypeRange(ValueRange(values)), condition, values);
  builder.fill(branch.getRegion(), {},
               [&](ValueRange) { return llvm::to_vector_of<Value>(repair()); });
  return llvm::map_to_vector<2>(branch.getResults(), [&](Value v) { return Expr(builder, v); });
}

/// Past `limit`, where these formulas give way, the C library takes over.
Expr libmBeyond(double limit, StringRef name, Expr x, Expr usual) {
  return unlessRare(abs(x) > limit, {usual}, [&] { return Exprs{callLibm(name, x)}; })[0];
}

/// Unlike `min` and `max`, these keep a NaN.
Expr atMost(Expr x, double limit) { return select(x > limit, limit, x); }
Expr atLeast(Expr x, double limit) { return select(x < limit, limit, x); }

/// The integer nearest to a float, found by adding a number so large that the fraction is lost.
struct Rounded {
  /// The low bits of `sum` hold the integer plus `offset`.
  Rounded(Expr x, int offset) : rounder(1.5 * power(fractionBits(x)) + offset), sum(x + rounder) {}
  Expr integer() const { return sum - rounder; }

  double rounder;
  Expr sum;
};

/// The power of two whose exponent field is the low bits of `sum`.
Expr powerFromLowBits(Expr sum) {
  return (sum.bits() << fractionBits(sum)).as(byWidth(sum, sum.f32Type(), sum.f64Type()));
}

Expr minUnsigned(Expr a, Expr b) { return a.make<arith::MinUIOp>(a.value, b.value); }

/// x - n ln 2
Expr reduceByLn2(Expr x, Expr n) {
  Constant parts = kLn2.partsFor(x);
  return fma(n, -parts.middle, fma(n, -parts.high, x));
}

//===--- Exponentials ---===//

/// exp and exp2 are a polynomial times 2^n. The polynomial is made smaller by this power of two
/// and the other factor larger, so that the product rounds to subnormal numbers and to zero by
/// itself. Only large results then need care, and masked scores of -inf cost nothing.
int headroom(Expr x) { return fractionBits(x) + 1; }
int lowestPower(Expr x) { return -exponentBias(x) - headroom(x); }
int highestPower(Expr x) { return exponentBias(x) - headroom(x); }
Rounded roundToPower(Expr x) { return {x, -lowestPower(x)}; }

/// The operand of a negation, which the code around it can then absorb.
std::optional<Expr> negated(Expr x) {
  if (auto negation = x.value.getDefiningOp<arith::NegFOp>())
    return Expr(*x.builder, negation.getOperand());
  return std::nullopt;
}

/// `x`, or `lowest` if that is more or `x` is NaN; and whether `x` is NaN or over `highest`.
std::pair<Expr, Expr> splitRange(Expr x, double lowest, double highest) {
  if (std::optional<Expr> y = negated(x))
    return {-min(*y, -lowest), !(*y >= -highest)};
  return {max(x, lowest), !(x <= highest)};
}

Expr scaleByPower(Expr p, Rounded n, Expr largeOrNan) {
  Exprs factors = unlessRare(largeOrNan, {p, n.sum}, [&] {
    // The polynomial takes the part of the power that the other factor cannot hold. Every step is
    // in place, since a second temporary would make the loop around this spill.
    Expr highest = p.like(n.rounder + highestPower(p)), infinity = p.like(kInfinity).bits();
    Expr field = n.sum.bits() - (highest.bits() - exponentBias(p));
    Expr larger = p * powerFromLowBits(minUnsigned(field, infinity >> fractionBits(p)));
    // Far past overflow the polynomial may be negative or NaN, and this makes it infinite. A NaN
    // argument was clamped to the lowest: its field wraps, and infinity meets a factor of zero.
    return Exprs{minUnsigned(larger.bits(), infinity).as(p.type()), min(n.sum, highest)};
  });
  // The product is exact unless subnormal, so it may as well join an addition that follows.
  return p.make<arith::MulFOp>(factors[0].value, powerFromLowBits(factors[1]).value,
                               arith::FastMathFlags::contract);
}

/// (exp(x) - 1) * 2^shift, where 2^shift exp(x) is a normal number.
Expr scaledExpm1(Expr x, int shift = 0) {
  Rounded n(x * log2e, exponentBias(x) + shift);
  Expr r = reduceByLn2(x, n.integer());
  Expr scale = powerFromLowBits(n.sum);
  return fma(fma(r * r, polynomial(r, kExpm1F32, kExpm1F64), r), scale, scale - power(shift));
}

//===--- Logarithms ---===//

/// x = 2^exponent * (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2). Where the
/// logarithm is not finite, it stands as the exponent.
struct Factored {
  Expr exponent, fraction;
};

Factored factor(Expr x) {
  int shift = fractionBits(x);
  auto split = [&](Expr bits) {
    Expr lowest = x.like(llvm::numbers::inv_sqrt2).bits();
    Expr distance = bits - lowest;
    Expr significand = (distance & llvm::maxUIntN(shift)) + lowest;
    return Exprs{(distance >> shift).to(x.type()), significand.as(x.type()) - 1};
  };
  Expr leastNormal = x.like(power(1 - exponentBias(x))).bits();
  Expr isNormal = belowUnsigned(x.bits() - leastNormal, x.like(kInfinity).bits() - leastNormal);
  Exprs parts = unlessRare(!isNormal, split(x.bits()), [&] {
    Exprs scaled = split((x * power(shift)).bits());
    Expr exponent = select(x == kInfinity, kInfinity, scaled[0] - shift);
    return Exprs{select(x == 0, -kInfinity, select(x > 0, exponent, kNan)), scaled[1]};
  });
  return {parts[0], parts[1]};
}

/// The logarithm to the base in which e has the logarithm `ofE`, and 2 has `ofTwo`.
Expr logarithm(Factored x, Coefficients tail, Constant ofE, double ofTwo) {
  Expr f = x.fraction;
  Constant parts = ofE.partsFor(f);
  Expr rest = f * fma(f * polynomial(f, tail), parts.high, parts.middle);
  return fma(x.exponent, ofTwo, fma(f, parts.high, rest));
}

Coefficients logTail(Expr x) { return byWidth<Coefficients>(x, kLogF32, kLogF64); }

//===--- Trigonometry ---===//

/// Three parts of pi/2 reduce an angle up to this size without loss.
constexpr double kLargestAngle = 0x1p19;

/// |x| = turns * pi/2 + r. The sine and the cosine of one angle have all of this in common.
struct Quadrant {
  Expr turns, sine, cosine;
};

Quadrant reduceAngle(Expr x) {
  Rounded turns(abs(x) * (1 / kHalfPi.high), 0);
  Constant parts = kHalfPi.partsFor(x);
  Expr n = turns.integer();
  Expr r = fma(n, -parts.low, fma(n, -parts.middle, fma(n, -parts.high, abs(x))));
  Expr square = r * r;
  return {turns.sum.bits(), fma(polynomial(square, kSinF32, kSinF64) * square, r, r),
          fma(polynomial(square, kCosF32, kCosF64), square, 1)};
}

Expr negateIfTopBit(Expr x, Expr bits) {
  return (x.bits() ^ (bits & llvm::minIntN(x.width()))).as(x.type());
}

} // namespace

Expr callLibm(StringRef name, ArrayRef<Expr> arguments) {
  return callLibrary((name + byWidth(arguments[0], "f", "")).str(), arguments[0].type(), arguments);
}

Expr exp(Expr x) {
  auto [clamped, largeOrNan] = splitRange(x, lowestPower(x) * ln2, highestPower(x) * ln2);
  Rounded n = roundToPower(clamped * log2e);
  Expr r = reduceByLn2(clamped, n.integer());
  double one = power(-headroom(x));
  return scaleByPower(fma(fma(polynomial(r, kExpF32, kExpF64, one), r, one), r, one), n,
                      largeOrNan);
}

Expr exp2(Expr x) {
  auto [clamped, largeOrNan] = splitRange(x, lowestPower(x), highestPower(x));
  Rounded n = roundToPower(clamped);
  Expr r = clamped - n.integer();
  double one = power(-headroom(x));
  return scaleByPower(fma(polynomial(r, kExp2F32, kExp2F64, one), r, one), n, largeOrNan);
}

Expr expm1(Expr x) {
  // Half the result, since 2^n overflows a little before the result does.
  Expr half = scaledExpm1(atMost(atLeast(x, -40), byWidth(x, 89.0, 710.0)), -1);
  return select(abs(x) < 0x1p-60, x, half + half);
}

Expr sinh(Expr x) {
  Expr t = scaledExpm1(abs(x));
  return libmBeyond(byWidth(x, 87, 708), "sinh", x, copySign((t + t / (t + 1)) * 0.5, x));
}

Expr cosh(Expr x) {
  Expr t = scaledExpm1(abs(x)) + 1;
  return libmBeyond(byWidth(x, 87, 708), "cosh", x, fma(t, 0.5, t.like(0.5) / t));
}

Expr tanh(Expr x) {
  Expr t = scaledExpm1(atMost(abs(x), 20) * 2);
  return copySign(t / (t + 2), x);
}

Expr erf(Expr x) {
  Expr a = atMost(abs(x), 4);
  return copySign(scaledExpm1(-fma(polynomial(a, kErfF32), a, a)), x);
}

Expr log(Expr x) {
  auto [exponent, f] = factor(x);
  return fma(exponent, ln2, fma(f * f, polynomial(f, logTail(x)), f));
}

Expr log2(Expr x) { return logarithm(factor(x), logTail(x), kLog2E, 1); }

Expr log10(Expr x) { return logarithm(factor(x), logTail(x), kLog10E, 0.30102999566398120); }

Expr log1p(Expr x) {
  Expr sum = x + 1;
  auto [exponent, f] = factor(sum);
  // What the sum's rounding took from the logarithm; it is NaN where that is not finite.
  Expr lost = (x - (sum - 1)) / sum;
  Expr rest = fma(f * f, polynomial(f, logTail(x)), max(lost, -1));
  return copySign(fma(exponent, ln2, f + rest), x);
}

Expr pow(Expr x, Expr y) {
  // In f64 the result is all but correctly rounded, so powers that f32 holds come out exact.
  Type f64 = x.f64Type();
  auto [exponent, f] = factor(abs(x));
  Expr t = logarithm({exponent.to(f64), f.to(f64)}, kPowLogF64, kLog2E, 1) * y.to(f64);
  t = atMost(atLeast(t, -200), 200);
  Rounded n(t, exponentBias(t));
  Expr r = t - n.integer();
  Expr size = (fma(polynomial(r, kPowExp2F64), r, 1) * powerFromLowBits(n.sum)).to(x.type());
  size = select((abs(x) == 1) & (abs(y) == kInfinity), 1.0, size);

  auto isWhole = [](Expr value) { return value.apply<math::TruncOp>() == value; };
  Expr whole = isWhole(y);
  Expr result = select(whole & !isWhole(y * 0.5), copySign(size, x), size);
  result = select((x < 0) & (x > -kInfinity) & !whole, kNan, result);
  return select((x == 1) | (y == 0), 1.0, result);
}

Expr sin(Expr x) {
  auto [turns, sine, cosine] = reduceAngle(x);
  Expr sign = (turns << (x.width() - 2)) ^ x.bits();
  return libmBeyond(kLargestAngle, "sin", x,
                    negateIfTopBit(select((turns & 1) != 0, cosine, sine), sign));
}

Expr cos(Expr x) {
  auto [turns, sine, cosine] = reduceAngle(x);
  Expr sign = (turns + 1) << (x.width() - 2);
  return libmBeyond(kLargestAngle, "cos", x,
                    negateIfTopBit(select((turns & 1) != 0, sine, cosine), sign));
}

Expr tan(Expr x) {
  auto [turns, sine, cosine] = reduceAngle(x);
  Expr odd = (turns & 1) != 0;
  Expr ratio = select(odd, -cosine, sine) / select(odd, sine, cosine);
  return libmBeyond(kLargestAngle, "tan", x, negateIfTopBit(ratio, x.bits()));
}

} // namespace mlir::trv::elementary
