#ifndef TRITON_RISCV_FUSION_PLANNING_FOOTPRINTS_H
#define TRITON_RISCV_FUSION_PLANNING_FOOTPRINTS_H

#include "Fusion/Planning/Evaluator.h"

namespace mlir::trv {

/// Where a load or store of a block touches memory, as one stride for each dimension.
struct Footprint {
  /// In bytes.
  LinearForm addresses;
  /// Holds if `addresses` may be wrong after all, as the offset of a masked lane overflows.
  Value doubtful;
};

using Footprints = DenseMap<Operation *, Footprint>;

/// Builds, in front of each access that has one, its footprint. The addresses must be linear in
/// every dimension, and depend on free blocks alone.
Footprints buildFootprints(func::FuncOp kernel, Evaluator &evaluator);

} // namespace mlir::trv

#endif
