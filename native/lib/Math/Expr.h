// A notation for Builder: formulas over scalar values, written as C++ expressions.
//
// C++ leaves the order of a call's operands open, so the order of the operations that an
// expression builds depends on the compiler of this library. Their results do not.

#ifndef TRITON_RISCV_LIB_MATH_EXPR_H
#define TRITON_RISCV_LIB_MATH_EXPR_H

#include "Builder/Builder.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::trv {

class Operand;

/// A float or integer value, and the place to build what is computed from it. Integers are signed
/// unless a name says otherwise. Floats round once for each operator, and are never contracted.
class Expr {
public:
  Expr(Builder &builder, Value value) : builder(&builder), value(value) {}
  operator Value() const { return value; }

  Type type() const { return value.getType(); }
  unsigned width() const { return type().getIntOrFloatBitWidth(); }
  bool isFloat() const { return isa<FloatType>(type()); }
  Type integerType(unsigned bits) const { return builder->getIntegerType(bits); }
  Type f32Type() const { return builder->getF32Type(); }
  Type f64Type() const { return builder->getF64Type(); }

  /// `operand` as a value of this one's type.
  Expr like(Operand operand) const;

  template <typename Op, typename... Args>
  Expr make(Args &&...args) const {
    return {*builder, builder->createOrFold<Op>(std::forward<Args>(args)...)};
  }
  template <typename Op>
  Expr apply() const {
    return make<Op>(value);
  }

  /// The same number in another type. Floats round to nearest, or to zero if they become integers.
  Expr to(Type target) const;
  Expr unsignedTo(Type target) const;
  /// The same bits.
  Expr as(Type target) const { return make<arith::BitcastOp>(target, value); }
  Expr bits() const { return as(integerType(width())); }

  Builder *builder;
  Value value;
};

/// An expression, or a literal that takes the type of the expression beside it.
class Operand {
public:
  Operand(Expr expr) : value(expr) {}
  Operand(double real) : real(real) {}
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Operand(T integer) : real(integer), integer(integer) {}

private:
  friend class Expr;
  Value value;
  double real = 0;
  int64_t integer = 0;
};

Expr operator+(Expr a, Operand b);
Expr operator-(Expr a, Operand b);
Expr operator*(Expr a, Operand b);
Expr operator/(Expr a, Operand b);
Expr operator&(Expr a, Operand b);
Expr operator|(Expr a, Operand b);
Expr operator^(Expr a, Operand b);
Expr operator<<(Expr a, Operand b);
Expr operator>>(Expr a, Operand b);
Expr operator-(Expr a);
Expr shiftRightUnsigned(Expr a, Operand b);

/// As in C, only `!=` holds for a NaN.
Expr operator==(Expr a, Operand b);
Expr operator!=(Expr a, Operand b);
Expr operator<(Expr a, Operand b);
Expr operator<=(Expr a, Operand b);
Expr operator>(Expr a, Operand b);
Expr operator>=(Expr a, Operand b);
Expr belowUnsigned(Expr a, Operand b);
Expr isNan(Expr a);
/// Of a comparison, the opposite comparison.
Expr operator!(Expr condition);

Expr select(Expr condition, Expr yes, Operand no);
Expr select(Expr condition, double yes, Expr no);
/// Of floats, these ignore a NaN.
Expr min(Expr a, Operand b);
Expr max(Expr a, Operand b);
Expr abs(Expr a);
Expr sqrt(Expr a);
Expr copySign(Expr magnitude, Expr sign);
/// a * b + c, rounded once.
Expr fma(Expr a, Operand b, Operand c);

/// Calls the pure C function `name`, and declares it in the enclosing module.
Expr callLibrary(StringRef name, Type result, ArrayRef<Expr> arguments);

} // namespace mlir::trv

#endif
