#ifndef TRITON_RISCV_LIB_MATH_FLOATCODEC_H
#define TRITON_RISCV_LIB_MATH_FLOATCODEC_H

#include "Expr.h"

namespace mlir::trv {

enum class Rounding { NearestEven, TowardZero };

/// Converts between float types without branches, and with integer arithmetic for the types that
/// the target lacks. The results have the types asked for, by way of `arith.bitcast`.
class FloatCodec {
public:
  explicit FloatCodec(bool hasHalf) : hasHalf(hasHalf) {}

  bool isEmulated(Type type) const;

  /// `x` exactly, as an f32 if it is narrower.
  Expr widen(Expr x) const;

  /// `x` rounded once. As on GPUs, the fp8 types saturate, also from infinity.
  Expr narrow(Expr x, FloatType target, Rounding rounding = Rounding::NearestEven) const;

private:
  bool hasHalf;
};

/// An f32 as the bits of a bf16, in integer arithmetic.
Expr bfloatBits(Expr x, Rounding rounding);

/// Whether the type has a negative zero. If not, that bit pattern is its only NaN.
bool hasNegativeZero(Type type);

} // namespace mlir::trv

#endif
