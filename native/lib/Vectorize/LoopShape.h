#ifndef TRITON_RISCV_TRANSFORMS_LOOPSHAPE_H
#define TRITON_RISCV_TRANSFORMS_LOOPSHAPE_H

#include "Analysis/Strides.h"
#include "Lanes.h"

namespace mlir::trv {

/// A vector loop's carried value: `update` combines it with `element`.
struct Reduction {
  Operation *update;
  vector::CombiningKind kind;
  Value element;
  /// `element` is a product that may be fused into the sum.
  arith::MulFOp product;
  /// The loop only seeks the least counter for which a condition holds, so it can stop there.
  arith::SelectOp search;
};

/// What the vectoriser learns of a loop before it builds anything.
class LoopShape {
public:
  LoopShape(scf::ForOp loop, const Target &target);

  /// False if the loop has to stay scalar.
  bool isValid() const { return valid; }
  /// Whether `op` does something different in each lane.
  bool isVarying(Operation *op);
  /// Whether a varying `op` has an effect, or a result that is needed as a vector.
  bool isNeeded(Operation *op);
  /// Whether `op` has no vector form, and is repeated for each lane.
  bool goesLaneByLane(Operation *op);
  /// The operands of `op`, and what its regions use from outside.
  static SetVector<Value> inputsOf(Operation *op);
  /// The widest vectors that leave every live value in registers, and that the loop can fill.
  Width chooseWidth();
  int64_t usualLength();
  /// Whether the body has at most that many vector values, and no loop or test on its usual path.
  bool isFlat(size_t mostValues);

  scf::ForOp loop;
  LinearAnalysis analysis;
  std::optional<Reduction> reduction;
  /// The values that are needed as vectors.
  DenseSet<Value> wide;
  /// Those of them that count in equal steps, with the step.
  DenseMap<Value, Value> counters;
  /// For each load and store, the bytes between lanes, or null.
  DenseMap<Operation *, Value> strides;

private:
  void findReduction();
  void collect(Block &block);
  void findWideValues();
  bool spills(Width width);
  bool isSeldomRun(Operation *op);
  bool needsBroadcast(OpOperand &operand);

  Target target;
  bool valid = true;
  /// The operations that vary, each after those inside it.
  SmallVector<Operation *> operations;
};

} // namespace mlir::trv

#endif
