#ifndef TRITON_RISCV_DOT_STEPS_REPLAY_H
#define TRITON_RISCV_DOT_STEPS_REPLAY_H

#include "Dot/Strategies.h"

namespace mlir::trv {

/// Keeps the scalars that a factor takes from each step of the kernel's loop. Its elements can then
/// be read after those steps have passed, in the order that suits the caches.
class Replay {
public:
  /// Whether those scalars are all that the factor takes from its step.
  static bool isPossible(const Product &product, const Factor &factor);

  /// `before` stands in front of the loop. Each step also has so many numbers of the caller's.
  Replay(Builder &before, const Product &product, const Factor &factor, int64_t steps,
         size_t numbers);

  void record(Builder &b, Value step, ValueRange given) const;

  struct Step {
    Factor factor;
    Values numbers;
  };
  Step at(Builder &b, Value step) const;

private:
  Value addressOf(Builder &b, Value step, size_t field) const;

  const Factor *factor;
  size_t numbers;
  Values scalars;
  Value records;
};

} // namespace mlir::trv

#endif
