#ifndef TRITON_RISCV_DOT_MATRIXUNIT_TILEPACKING_H
#define TRITON_RISCV_DOT_MATRIXUNIT_TILEPACKING_H

#include "Dot/Factors.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// Cuts the live lines of `factor` into parts of up to `size`.
void inParts(Builder &b, const Factor &factor, int64_t size,
             function_ref<void(Value first, Value count)> body);

/// A copy of a factor in the arena, as the matrix unit's registers take it. Its lines are cut into
/// panels, each of which is one run of memory. A panel is a row of slices, and a slice has
/// `unit.depth` bytes of each line, one line after another. A factor of 16 bits is two planes of
/// bytes, the high ones first.
class TiledFactor {
public:
  /// Has room for `depth` elements of each line.
  TiledFactor(Builder &b, const Factor &factor, MatrixUnit unit, int64_t panelLines,
              int64_t batches, int64_t depth);

  /// Copies the first `count` of `depth` elements of each live line, to lie from `offset` on. Both
  /// are multiples of `unit.turn()`. If `depth` is less than that, zeros follow.
  void fill(Builder &b, Value count, int64_t depth, Value offset) const;
  /// In each plane, the address of the panel that begins with `line`.
  Values startsOf(Builder &b, Value batch, Value line) const;

  const int64_t panelLines, sliceBytes, panelBytes;

private:
  /// What one step copies of one panel, and where its first slice goes in each plane.
  struct Part {
    Value batch, firstLine, lines, slices;
    int64_t mostLines, depth;
    Values starts;
  };

  Values bytesOfElement(Builder &b, Value element) const;
  /// Stores the `word`th eight bytes of a line's part of a slice.
  void storeWord(Builder &b, Value bytes, Value start, Value slice, Value line, int64_t word) const;
  void fillAcross(Builder &b, const Part &part) const;
  void fillAlong(Builder &b, const Part &part) const;

  const Factor *factor;
  MatrixUnit unit;
  int64_t batches, planeBytes;
  Value buffer;
};

} // namespace mlir::trv

#endif
