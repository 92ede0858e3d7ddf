#ifndef TRITON_RISCV_FUSION_PLANNING_PROBE_H
#define TRITON_RISCV_FUSION_PLANNING_PROBE_H

#include "Fusion/Planning/Evaluator.h"

namespace mlir::trv {

/// The address and the mask of an access, in a nest that is built only to be taken apart.
struct Probe {
  /// In front of `op`, in whose body the two are given. The address may be null.
  Probe(linalg::GenericOp op, Value address, Value mask, Evaluator &evaluator);
  Probe(const Probe &) = delete;
  Probe &operator=(const Probe &) = delete;
  ~Probe();

  SmallVector<LoopOp> nest;
  /// The dimension of each loop. Those of one element have none.
  SmallVector<unsigned> dimensions;
  /// Each is null if it depends on data.
  Value address, mask;
};

} // namespace mlir::trv

#endif
