#ifndef TRITON_RISCV_DOT_STEPS_ROWSINPLACE_H
#define TRITON_RISCV_DOT_STEPS_ROWSINPLACE_H

#include "Dot/Tiles.h"

namespace mlir::trv {

/// The left factor of several steps, read where it lies through a table of its rows' addresses. A
/// row that is masked as a whole points at a row of what the mask gives. A step is copied only if
/// its mask ends within the rows, or if they would compete for one set of a cache.
///
/// Steps whose rows follow each other make one stretch, which has one entry for each row.
class RowsInPlace {
public:
  static bool isPossible(const Product &product);

  /// `before` stands in front of the loop.
  RowsInPlace(Builder &before, const Product &product, int64_t steps, const CostModel &cpu);

  void take(Builder &b, Gathered before, Value count) const;
  /// Adds the products of the steps to a tile. With a `prefetch`, the rows are prefetched too.
  void multiply(Builder &b, TileEmitter &tile, int64_t unroll,
                const TileEmitter::Operand &right, TileEmitter::Prefetch prefetch) const;

private:
  Value entry(Builder &b, Value stretch, Value batch, Value row) const;
  void fillTable(Builder &b, Value stretch, function_ref<Value(Value batch, Value row)> start) const;
  Values startsOf(Builder &b, Value stretch, Value batch, Value row, size_t rows) const;
  Value isCrowded(Builder &b, Value stretch) const;
  /// Whether each row of a stretch goes on where it ended in the one before.
  Value continues(Builder &b, Value stretch) const;
  /// Where the count of the elements before a stretch is kept.
  Value offsetOf(Builder &b, Value stretch) const;
  void prefetchStarts(Builder &b, TileEmitter &tile, Value stretch, Value count) const;

  const Product &product;
  const CostModel &cpu;
  Factor plain;
  int64_t steps;
  PackedFactor copy;
  Value table, offsets, stretches, maskedRow;
};

} // namespace mlir::trv

#endif
