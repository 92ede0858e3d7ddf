#include "Dot/Strategies.h"

namespace mlir::trv {

Value Product::initial(Builder &b, Value batch, Value row, Value column) const {
  if (isTransposed)
    std::swap(row, column);
  return b.repeat(DotOp(dot).getInitial(), {batch, row, column}).front();
}

void Product::finish(Builder &b, Value batch, Value row, Value column, Value sum) const {
  if (isTransposed)
    std::swap(row, column);
  b.repeat(DotOp(dot).getEpilogue(), {batch, row, column, sum});
}

Value Product::neededDepth(Builder &b, int64_t multiple) const {
  Value either = left.zeroFrom ? left.zeroFrom : right.zeroFrom;
  if (either && isa<IntegerType>(sumType())) {
    // Never none, as a strategy may take one turn before it counts.
    Value rounded = b.bitAnd(b.add(either, b.i64(multiple - 1)), b.i64(-multiple));
    return b.minimum(b.maximum(rounded, b.i64(multiple), false), b.i64(depth()), false);
  }
  // Zero times what is not known to be zero may be NaN.
  if (!left.zeroFrom || !right.zeroFrom)
    return b.i64(depth());
  Value zeroFrom = isSameScalar(left.zeroFrom, right.zeroFrom)
                       ? left.zeroFrom
                       : b.maximum(left.zeroFrom, right.zeroFrom, false);
  Value rounded = b.bitAnd(b.add(zeroFrom, b.i64(multiple)), b.i64(-multiple));
  return b.minimum(rounded, b.i64(depth()), false);
}

Reach Product::scalarsOfLeft(Builder &b, Value count, bool linesWhole) const {
  if (left.isAtHand && (!linesWhole || left.isAdjacentAlong))
    return [&left = left](Builder &at, Value batch, Value row, Value k) {
      return left.at(at, batch, row, k);
    };
  PackedFactor packed(b, left, batches(), depth(), linesWhole);
  packed.fill(b, count, depth(), b.i64(0));
  return packed.reach();
}

} // namespace mlir::trv
