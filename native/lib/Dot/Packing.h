#ifndef TRITON_RISCV_DOT_PACKING_H
#define TRITON_RISCV_DOT_PACKING_H

#include "Dot/Factors.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// Builds the element of a factor at a batch, a line and a place along the summed dimension.
using Reach = std::function<Value(Builder &, Value batch, Value line, Value k)>;

/// A copy of a factor in the arena. Its strides are constants, it has no masks, and whatever the
/// factor computes is computed once.
class PackedFactor {
public:
  /// Has room for `depth` elements of each line. They lie next to each other if `linesWhole`, and
  /// else those of all lines at one `k` do.
  PackedFactor(Builder &b, const Factor &factor, int64_t batches, int64_t depth, bool linesWhole);

  /// Copies the first `count` of `depth` elements of each live line, to lie from `offset` on.
  void fill(Builder &b, Value count, int64_t depth, Value offset) const;
  Reach reach() const;
  Value addressOf(Builder &b, Value batch, Value line, Value k) const;

private:
  const Factor *factor;
  int64_t batches, batchBytes, lineBytes, stepBytes;
  Value buffer;
};

/// The `lines` live lines of a batch from `first` on, and where their copy begins.
struct Panel {
  Value batch, first, lines, start;
};

/// Such a copy of the right factor, cut into panels that are as wide as a vector of the core that
/// runs the code. A panel is one run of memory, so it is written and read as a stream, and spreads
/// over all sets of the first cache.
class PanelledFactor {
public:
  /// Has room for `depth` elements of each line. Unless it `keepsAll`, the panels share one place.
  PanelledFactor(Builder &b, const Factor &factor, int64_t batches, int64_t depth, Width width,
                 bool keepsAll, const CostModel &cpu);

  void forPanels(Builder &b, Value batch, function_ref<void(const Panel &)> body) const;
  /// Copies the first `count` of the `stepDepth` elements of `step`, to lie from `offset` on.
  void fill(Builder &b, const Panel &panel, const Factor &step, Value count, int64_t stepDepth,
            Value offset) const;
  /// With the lines past the live ones too.
  Panel whole(const Panel &panel) const { return {panel.batch, panel.first, lines, panel.start}; }
  /// If it has such lines, makes `count` elements of all its lines zero.
  void clearIfPartial(Builder &b, const Panel &panel, Value count, Value offset) const;
  /// A vector loop over the lines. `start` is for `addressOf`.
  void forLines(Builder &b, const Panel &panel,
                function_ref<void(Value line, Value start)> body) const;
  Value addressOf(Builder &b, Value start, Value k) const;

  const bool keepsAll;

private:
  LoopOp overLines(Builder &b, const Panel &panel, function_ref<void(Value, Value)> body) const;

  const Factor *factor;
  int64_t lineBytes, batchBytes;
  Width width;
  int64_t usualLines;
  Value lines, buffer;
};

} // namespace mlir::trv

#endif
