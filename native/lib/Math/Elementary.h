// The elementary functions of f32 and f64 as straight-line scalar code, which vectorises. Each is
// right over the whole range, subnormal numbers, infinities and NaN included.

#ifndef TRITON_RISCV_LIB_MATH_ELEMENTARY_H
#define TRITON_RISCV_LIB_MATH_ELEMENTARY_H

#include "Expr.h"

namespace mlir::trv::elementary {

Expr exp(Expr x);
Expr exp2(Expr x);
Expr expm1(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr tanh(Expr x);
Expr log(Expr x);
Expr log2(Expr x);
Expr log10(Expr x);
Expr log1p(Expr x);
Expr sin(Expr x);
Expr cos(Expr x);
Expr tan(Expr x);

/// Of f32 only.
Expr erf(Expr x);
Expr pow(Expr x, Expr y);

/// Calls the f32 or f64 form of the C library's function `name`.
Expr callLibm(StringRef name, ArrayRef<Expr> arguments);

} // namespace mlir::trv::elementary

#endif
