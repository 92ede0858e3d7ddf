#ifndef TRITON_RISCV_DOT_MATRIXUNIT_WOVENSTRIP_H
#define TRITON_RISCV_DOT_MATRIXUNIT_WOVENSTRIP_H

#include "Dot/Steps/RowTable.h"

namespace mlir::trv {

/// The left factor as tiles, made from its rows where they lie. Each tile is one run of slices.
/// Unless it `keepsAll`, only one strip exists at a time, and never leaves the first cache.
class WovenStrip {
public:
  static bool isPossible(const Product &product, MatrixUnit unit);

  /// `before` stands in front of the kernel's loop, of which it takes so many `steps`.
  WovenStrip(Builder &before, const Product &product, MatrixUnit unit, int64_t steps,
             bool keepsAll);

  void take(Builder &b, Gathered before, Value count) const {
    table.take(b, before, count, unused);
  }
  /// Makes the strip of `rows` rows from `row` on.
  void weave(Builder &b, Value batch, Value row, Value rows) const;
  /// Its address in each plane.
  Values planesOf(Builder &b, Value row) const;
  /// Where the first stretch of some rows begins, for prefetches.
  Values startsOf(Builder &b, Value batch, Value row, size_t rows) const {
    return table.startsOf(b, b.i64(0), batch, row, rows);
  }

  const bool keepsAll;
  const int64_t sliceBytes, tileBytes, rowBytes;

private:
  RowTable table;
  int64_t planes, planeBytes;
  /// From here on in a step, the right factor is zero.
  Value unused;
  Value buffer;
};

} // namespace mlir::trv

#endif
