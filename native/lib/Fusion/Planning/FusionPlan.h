#ifndef TRITON_RISCV_FUSION_PLANNING_FUSIONPLAN_H
#define TRITON_RISCV_FUSION_PLANNING_FUSIONPLAN_H

#include "Fusion/Planning/Footprints.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// A load that is put off past a store, or into it, on condition that the two do not overlap.
struct Guard {
  linalg::GenericOp load;
  Footprint loaded, stored;
  /// The store is the last to use the load, each element for the one at the same indices.
  bool elementwise;
};

/// A block that is computed and kept by the first nest that needs it.
struct Rider {
  Value block;
  AffineMap indices;
};

/// How a nest wants a block's elements.
enum class Wanted : uint8_t {
  /// The element at some indices of the nest's.
  Element,
  /// The element at some indices of a dot's left, or right, factor.
  InLhs,
  InRhs,
  /// Elements that data choose, so in memory even if it is free.
  Gathered,
};

/// A block that a nest reads from memory. Gathered elements have no indices.
struct Read {
  Value block;
  AffineMap indices;
  Wanted how;
};

/// Which block operations become loop nests. All others are recomputed inside those.
struct FusionPlan {
  /// Every operation on blocks, and every scalar store, in program order.
  SmallVector<Operation *> operations;
  DenseSet<Operation *> roots;
  /// Roots whose loops cannot be widened.
  DenseSet<Operation *> serial;
  /// Blocks that are computed straight into the buffer that carries them.
  DenseMap<Value, Value> destinations;
  /// By root: the commits that its nest makes, each element after all have been computed.
  DenseMap<Operation *, SmallVector<CommitOp>> commits;
  /// By root.
  DenseMap<Operation *, SmallVector<Read>> reads;
  /// By store.
  DenseMap<Operation *, SmallVector<Guard>> guards;
  /// By root, consumers first.
  DenseMap<Operation *, SmallVector<Rider>> riders;
};

FusionPlan planFusion(func::FuncOp kernel, const Evaluator &evaluator, const Footprints &footprints,
                      const CostModel &cpu);

} // namespace mlir::trv

#endif
