#ifndef TRITON_RISCV_REWRITING_INTERVALS_H
#define TRITON_RISCV_REWRITING_INTERVALS_H

#include "Builder/Builder.h"

namespace mlir::trv {

/// Builds, in front of a loop, bounds of integers that follow from its index. It needs no strides,
/// so it also bounds what `//` and `%` make of a flat index.
class Intervals {
public:
  explicit Intervals(LoopOp loop) : loop(loop), b(loop), doubt(b.boolean(false)) {}

  /// The least and the greatest value, as i64.
  using Bounds = std::pair<Value, Value>;
  std::optional<Bounds> of(Value value);

  /// Holds if some of the bounds so far may be wrong, as a value overflows or a dividend is
  /// negative.
  Value isDoubtful() const { return doubt; }

private:
  std::optional<Bounds> compute(Operation *op);
  void expectWithin(Bounds bounds, int64_t least, int64_t most);

  LoopOp loop;
  Builder b;
  Value doubt;
  DenseMap<Value, std::optional<Bounds>> known;
};

} // namespace mlir::trv

#endif
