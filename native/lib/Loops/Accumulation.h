#ifndef TRITON_RISCV_LOOPS_ACCUMULATION_H
#define TRITON_RISCV_LOOPS_ACCUMULATION_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// A loop of the kernel's own that only updates blocks in the arena, each element from itself and
/// from memory that the loop does not write.
struct Accumulation {
  scf::ForOp loop;
  /// The one nest in its body, outermost loop first.
  SmallVector<LoopOp> nest;
  /// What each step adds to a scalar that the loop carries, by its place among those.
  SmallVector<std::pair<unsigned, Value>> increments;
  /// For each store of the nest, the value with which one of `fills` has filled its block, or null.
  SmallVector<Value> starts;
  /// Nests in front of the loop that do nothing else.
  SmallVector<LoopOp> fills;
};

/// Moves what the description needs in front of the loop.
std::optional<Accumulation> findAccumulation(scf::ForOp loop);

} // namespace mlir::trv

#endif
