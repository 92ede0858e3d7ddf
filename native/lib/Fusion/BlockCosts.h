#ifndef TRITON_RISCV_FUSION_BLOCKCOSTS_H
#define TRITON_RISCV_FUSION_BLOCKCOSTS_H

#include "Fusion/Footprints.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// What it costs to compute each block's elements, for the plan to choose by.
class BlockCosts {
public:
  /// Stands for any cost that is not worth counting on.
  static constexpr unsigned kCeiling = 1000;

  /// `operations` are those on blocks, in program order.
  BlockCosts(ArrayRef<Operation *> operations, const Evaluator &evaluator,
             const Footprints &footprints, const CostModel &cpu);

  /// Of one element, if everything behind it is recomputed.
  unsigned costOf(Value block) const { return costs.lookup(block); }
  /// How much `op` alone adds to a nest.
  static unsigned sizeOf(Operation *op);
  /// Whether the loops of `op` cannot be widened.
  bool isSerial(Operation *op) const { return serial.contains(op); }

private:
  unsigned estimate(linalg::GenericOp op);
  bool followsFreeMask(Operation *op, linalg::GenericOp generic);

  const Evaluator &evaluator;
  const Footprints &footprints;
  DenseMap<Value, unsigned> costs;
  DenseSet<Operation *> serial;
};

} // namespace mlir::trv

#endif
