#ifndef TRITON_RISCV_FUSION_GUARDS_H
#define TRITON_RISCV_FUSION_GUARDS_H

#include "Fusion/Planning/FusionPlan.h"

namespace mlir::trv {

/// In front of `store`: if it may overwrite what the guard's load has yet to read, copies that to
/// the arena and points the load at the copy. So the fused nest itself needs no second version.
void emitGuard(Builder &b, Operation *store, const Guard &guard, Evaluator &evaluator);

} // namespace mlir::trv

#endif
