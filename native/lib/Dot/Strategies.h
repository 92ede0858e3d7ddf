// The ways to compute a `trv.dot`. Each builds its loops at the builder's place.
#ifndef TRITON_RISCV_DOT_STRATEGIES_H
#define TRITON_RISCV_DOT_STRATEGIES_H

#include "Dot/Packing.h"
#include "Dot/Steps/Gathering.h"

namespace mlir::trv {

/// A block of the kernel's memory with an element for each sum. It is a guess, for prefetches.
struct ResultBlock {
  Value start, rowStride;
  int64_t bytes;

  Value at(Builder &b, Value row, Value column) const {
    return b.add(b.add(start, b.mul(row, rowStride)), b.mul(column, b.i64(bytes)));
  }
  /// Before the last step, a prefetch stays in one row.
  ResultBlock heldUnless(Builder &b, Value isLast) const {
    return {start, b.select(isLast, rowStride, b.i64(0)), bytes};
  }
};

/// A dot, or its transpose: a strategy sees rows and columns whichever way suits it.
struct Product {
  DotOp dot;
  const Factor &left, &right;
  /// What `accumulatingLoop` gives.
  scf::ForOp steps;
  /// Whether a load of one of those steps may wait for a later one.
  bool loadsMayWait = false;
  /// What `foreseeResults` gives, with the stores last.
  ArrayRef<ResultBlock> results;
  bool isTransposed = false;

  Product transposed() const { return {dot, right, left, steps, loadsMayWait, {}, !isTransposed}; }
  int64_t batches() const { return DotOp(dot).getExtents()[DotOp::Batch]; }
  int64_t depth() const { return DotOp(dot).getExtents()[DotOp::Depth]; }
  Type sumType() const { return DotOp(dot).getSumType(); }
  Value initial(Builder &b, Value batch, Value row, Value column) const;
  void finish(Builder &b, Value batch, Value row, Value column, Value sum) const;
  /// How much of the summed dimension to take, as a multiple of `multiple`. All further terms are
  /// +0, and so is the last one taken: that one is enough to give a sum of -0 its right sign.
  Value neededDepth(Builder &b, int64_t multiple) const;
  /// Where the first `count` elements of the left factor's rows can be had one by one.
  Reach scalarsOfLeft(Builder &b, Value count, bool linesWhole) const;
};

/// Whether one factor has bytes, the other at most 16 bits, and the sum 32.
bool suitsMatrixUnit(const Product &product, const CostModel &cpu);
/// Packs both factors as tiles, and has the matrix unit multiply them. The test `hasUnit` must
/// stand in front of `product.steps`.
void emitMatrixProducts(Builder &b, const Product &product, Value hasUnit, const CostModel &cpu);

/// Packs the right factor, then keeps a tile of the result in registers and adds to it the product
/// of a column of the left factor and a row of the right one. Vectors run along the result's rows.
void emitPackedProducts(Builder &b, const Product &product, const CostModel &cpu);

/// The same for a few rows. The right factor is read where it lies, or computed in registers.
void emitDirectProducts(Builder &b, const Product &product, const CostModel &cpu);

/// For a few rows, if the right factor lies along the summed dimension. So do the vectors, and each
/// element of the result takes a reduction across their lanes. At most `rows` are live.
void emitInnerProducts(Builder &b, const Product &product, int64_t rows, const CostModel &cpu);

} // namespace mlir::trv

#endif
