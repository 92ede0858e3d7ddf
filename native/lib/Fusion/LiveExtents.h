#ifndef TRITON_RISCV_FUSION_LIVEEXTENTS_H
#define TRITON_RISCV_FUSION_LIVEEXTENTS_H

#include "Fusion/Planning/FusionPlan.h"

#include "mlir/IR/Dominance.h"

namespace mlir::trv {

/// How much of each nest matters. A store's prefix mask says so of its own nest, and that flows
/// backwards, through the blocks that are kept and those that the control flow carries.
///
/// A count stands for the first so many elements of a dimension, and null for all. What lies beyond
/// is never computed, so it must never be read either: it could hold any address.
class LiveExtents {
public:
  LiveExtents(func::FuncOp kernel, const FusionPlan &plan, Evaluator &evaluator);

  /// For each dimension of the nest of `root`, built in front of it.
  Values countsOf(Operation *root);
  /// The same for a rider of that nest, where less of it is wanted than the nest computes.
  Values countsOf(Operation *root, Rider rider);

private:
  /// Empty as long as nothing is known to be wanted.
  using Demand = SmallVector<Value>;

  Demand masksOf(Operation *root);
  Demand demandOn(Value block) const;
  Demand throughRider(Operation *root, Rider rider) const;
  Demand demandOnNest(Operation *root) const;
  void want(Value block, const Demand &demand);
  void wantCarried(ViewOp view, Demand demand);
  void propagate(Operation *root);
  bool canBuildAt(Value count, Operation *op) const;
  Value buildAt(Value count, Operation *op, IRMapping &built) const;

  const FusionPlan &plan;
  Evaluator &evaluator;
  DominanceInfo dominance;
  DenseMap<Operation *, Demand> masks, nests;
  /// Of blocks, and of the buffers that carry blocks.
  DenseMap<Value, Demand> demands;
  bool changed = false;
};

} // namespace mlir::trv

#endif
