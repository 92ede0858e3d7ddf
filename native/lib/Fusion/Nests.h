#ifndef TRITON_RISCV_FUSION_NESTS_H
#define TRITON_RISCV_FUSION_NESTS_H

#include "Fusion/LiveExtents.h"

namespace mlir::trv {

/// Emits, in front of one root of the plan, its loop nest or its `trv.dot`.
void emitNest(Operation *root, const FusionPlan &plan, LiveExtents &live, Evaluator &evaluator,
              const CostModel &cpu);

} // namespace mlir::trv

#endif
