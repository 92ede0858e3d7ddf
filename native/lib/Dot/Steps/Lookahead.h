// What a tile prefetches of the kernel's memory while it multiplies. A wrong guess only costs time,
// so nothing here needs a proof.
#ifndef TRITON_RISCV_DOT_STEPS_LOOKAHEAD_H
#define TRITON_RISCV_DOT_STEPS_LOOKAHEAD_H

#include "Dot/Strategies.h"

namespace mlir::trv {

/// Gives `factor` its `nextStart` and `nextDistance`, in front of the dot, if they can be foreseen.
void foreseeNextStep(DotOp dot, Factor &factor);

/// The blocks of the kernel's memory that it reads or writes beside the sums, after `loop`. Their
/// addresses are built in front of it.
SmallVector<ResultBlock> foreseeResults(DotOp dot, scf::ForOp loop);

/// `count` runs of memory at a constant distance.
struct Runs {
  Value start, distance;
  int64_t count, bytes;
};

/// Of what the next `depth` elements of the sum will read of a factor, the share of the `lanes`
/// columns from `column` on, if there are `columns` in all.
std::optional<Runs> shareOfNextSteps(Builder &b, const Factor &factor, int64_t depth, Value column,
                                     int64_t lanes, int64_t columns);

/// What the panel of `lanes` lines from `line` on will read of `depth` elements, which begin with
/// those of `first`. Past the live lines, it is the first panel of the next steps.
std::optional<Runs> panelOf(Builder &b, const Factor &first, int64_t depth, Value line,
                            int64_t lanes);

/// What a loop prefetches: in each turn so many `runs`, which lie `step` further each time.
struct Fetch {
  Runs runs;
  Value step;

  void emit(Builder &b, Value turn) const;
};

/// The part of `runs` for one of `tiles` loops of `turns` turns each; none if it is too much.
std::optional<Fetch> partOf(Builder &b, const Runs &runs, Value tile, int64_t tiles, int64_t turns,
                            const CostModel &cpu);

} // namespace mlir::trv

#endif
