#ifndef TRITON_RISCV_DOT_STEPS_ROWTABLE_H
#define TRITON_RISCV_DOT_STEPS_ROWTABLE_H

#include "Dot/Strategies.h"

namespace mlir::trv {

/// The addresses of the left factor's rows in several steps, so that it can be read where it lies.
/// A row that is masked as a whole points at a row of what the mask gives. A step is copied if its
/// mask ends within the rows.
///
/// Steps whose rows follow each other make one stretch, which has one entry for each row.
class RowTable {
public:
  static bool isPossible(const Product &product);

  /// `before` stands in front of the loop. Rows that are a multiple of `crowded` apart are copied
  /// too, unless that is 0.
  RowTable(Builder &before, const Product &product, int64_t steps, int64_t crowded);

  /// With `unused`, the elements from there on may be anything. A mask that ends no sooner then
  /// needs no copy, and ends the stretch.
  void take(Builder &b, Gathered before, Value count, Value unused = nullptr) const;

  Value stretches(Builder &b) const;
  /// The elements before a stretch.
  Value offsetOf(Builder &b, Value stretch) const;
  /// Those up to its last that may be read, if steps are taken with `unused`.
  Value endOf(Builder &b, Value stretch) const;
  /// Of so many rows from `row` on. Up to `kRepeats` past the live ones repeat the last, and up to
  /// `kSpare` further ones may be anything.
  Values startsOf(Builder &b, Value stretch, Value batch, Value row, size_t rows) const;
  static constexpr int64_t kRepeats = 3, kSpare = 16;

  /// The factor as it is loaded.
  const Factor plain;
  const int64_t steps;

private:
  Value entry(Builder &b, Value stretch, Value batch, Value row) const;
  Value placeOfOffset(Builder &b, Value stretch) const;
  void fill(Builder &b, Value stretch, function_ref<Value(Value batch, Value row)> start) const;
  Value isCrowded(Builder &b, Value stretch) const;
  /// Whether each row of a stretch goes on where it ended in the one before.
  Value continues(Builder &b, Value stretch) const;

  int64_t batches, depth, crowded;
  PackedFactor copy;
  Value table, offsets, ends, counter, maskedRow;
};

} // namespace mlir::trv

#endif
