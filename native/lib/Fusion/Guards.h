// The nests that need more than a loop over a block.
#ifndef TRITON_RISCV_TRANSFORMS_EMITNESTS_H
#define TRITON_RISCV_TRANSFORMS_EMITNESTS_H

#include "FusionPlan.h"

namespace mlir::trv {

/// Computes a dot into `buffer`, a tile of registers at a time.
void emitDot(Builder &b, Operation *dot, Value buffer, Evaluator &evaluator, const Target &target);

/// In front of `store`: if it may overwrite what the guard's load has yet to read, copies that to
/// the arena and points the load at the copy. So the fused nest itself needs no second version.
void emitGuard(Builder &b, Operation *store, const Guard &guard, Evaluator &evaluator);

} // namespace mlir::trv

#endif
