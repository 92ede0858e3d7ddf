#include "FloatCodec.h"

namespace mlir::trv {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The layout of f16 or an fp8 type. A code is a bit pattern, in the low bits of an i32.
struct Format {
  explicit Format(Type type) : Format(cast<FloatType>(type).getFloatSemantics()) {}
  explicit Format(const llvm::fltSemantics &semantics)
      : width(APFloat::semanticsSizeInBits(semantics)),
        fractionBits(APFloat::semanticsPrecision(semantics) - 1),
        leastExponent(APFloat::semanticsMinExponent(semantics)),
        hasInfinity(APFloat::semanticsHasInf(semantics)),
        largest(APFloat::getLargest(semantics).convertToDouble()),
        largestCode(APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue()),
        nanCode(APFloat::getQNaN(semantics).bitcastToAPInt().getZExtValue()) {}

  int signBit() const { return 1 << (width - 1); }
  int bitsShortOfF32() const { return 23 - fractionBits; }
  /// What an f32's bits hold more, from its larger exponent bias.
  int rebias() const { return (126 + leastExponent) << 23; }
  double leastSubnormal() const { return std::ldexp(1.0, leastExponent - fractionBits); }

  int width, fractionBits, leastExponent;
  bool hasInfinity;
  double largest;
  int largestCode, nanCode;
};

/// Subnormal codes go by an integer conversion, as subnormal operands stall some CPUs.
Expr decode(Expr x) {
  Format format(x.type());
  Type f32 = x.f32Type();
  Expr signedCode = x.bits().to(x.integerType(32));
  Expr code = signedCode & (format.signBit() - 1);
  Expr size = select(code < (1 << format.fractionBits), code.to(f32) * format.leastSubnormal(),
                     ((code << format.bitsShortOfF32()) + format.rebias()).as(f32));
  if (!hasNegativeZero(x.type()))
    size = select(signedCode == -format.signBit(), kNan, size);
  else
    size = select(code > format.largestCode, kNan, size);
  if (format.hasInfinity)
    size = select(code == format.largestCode + 1, kInfinity, size);
  return copySign(size, signedCode.as(f32));
}

/// Moves the fields of an fp8 into those of an f16, which the hardware then converts.
Expr decodeThroughHalf(Expr x) {
  Type f16 = x.builder->getF16Type();
  Expr code = x.bits().to(x.integerType(16));
  if (isa<Float8E5M2Type>(x.type()))
    return (code << 8).as(f16).to(x.f32Type());
  Expr half = select((x.bits() & 0x7f) == 0x7f, kNan, ((code << 7) & 0xbfff).as(f16));
  return half.to(x.f32Type()) * 256;
}

/// `bits` without its `count` lowest.
Expr dropBits(Expr bits, int count, Rounding rounding) {
  if (rounding == Rounding::NearestEven)
    bits = bits + ((1 << (count - 1)) - 1) + (shiftRightUnsigned(bits, count) & 1);
  return shiftRightUnsigned(bits, count);
}

Expr encode(Expr x, FloatType target, Rounding rounding) {
  Format format(target);
  bool nearest = rounding == Rounding::NearestEven;
  Expr size = min(abs(x), target.isF16() && nearest ? 0x1p16 : format.largest);
  Expr normal = dropBits(size.bits() - format.rebias(), format.bitsShortOfF32(), rounding);
  // Beside a number whose last place is the least subnormal, the code is the low bits of the sum.
  Expr subnormal = nearest ? (size + format.leastSubnormal() * 0x1p23).bits()
                           : (size * (1 / format.leastSubnormal())).to(normal.type());
  Type storage = x.integerType(format.width);
  Expr code = select(size < std::ldexp(1.0, format.leastExponent), subnormal, normal).to(storage);
  if (target.isF16() && !nearest)
    code = select(abs(x) == kInfinity, format.largestCode + 1, code);

  Expr sign = shiftRightUnsigned(x.bits(), 32 - format.width).to(storage) & format.signBit();
  code = hasNegativeZero(target) ? code | sign : select(code == 0, code, code | sign);
  return select(isNan(x), format.nanCode, code).as(target);
}

Expr encodeBfloat(Expr x, FloatType target, Rounding rounding) {
  if (rounding == Rounding::NearestEven)
    return x.make<RoundToBfloatOp>(x.integerType(16), x.value).as(target);
  return bfloatBits(x, rounding).as(target);
}

/// The hardware rounds to nearest; where that went away from zero, this steps back.
Expr truncateInHardware(Expr x, Type target) {
  Expr nearest = x.to(target);
  return select(abs(nearest.to(x.type())) > abs(x), nearest.bits() - 1, nearest.bits()).as(target);
}

/// An f32 whose last bit is set if any was lost, so that it rounds further as `x` itself would.
Expr roundToOdd(Expr x) {
  Expr cut = truncateInHardware(x, x.f32Type());
  return select(cut.to(x.type()) != x, cut.bits() | 1, cut.bits()).as(cut.type());
}

} // namespace

Expr bfloatBits(Expr x, Rounding rounding) {
  Expr code = dropBits(x.bits(), 16, rounding).to(x.integerType(16));
  return select(isNan(x), RoundToBfloatOp::kNan, code);
}

bool hasNegativeZero(Type type) { return !isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type); }

bool FloatCodec::isEmulated(Type type) const {
  return (type.isF16() && !hasHalf) || isa<BFloat16Type, Float8E4M3FNType, Float8E5M2Type,
                                           Float8E4M3FNUZType, Float8E5M2FNUZType>(type);
}

Expr FloatCodec::widen(Expr x) const {
  if (!isEmulated(x.type()))
    return x.type().isF16() ? x.to(x.f32Type()) : x;
  if (x.type().isBF16())
    return (x.bits().unsignedTo(x.integerType(32)) << 16).as(x.f32Type());
  return hasHalf && hasNegativeZero(x.type()) ? decodeThroughHalf(x) : decode(x);
}

Expr FloatCodec::narrow(Expr x, FloatType target, Rounding rounding) const {
  x = widen(x);
  if (x.width() == 64 && target.getWidth() < 32)
    x = roundToOdd(x);
  if (!isEmulated(target))
    return rounding == Rounding::NearestEven ? x.to(target) : truncateInHardware(x, target);
  return target.isBF16() ? encodeBfloat(x, target, rounding) : encode(x, target, rounding);
}

} // namespace mlir::trv
