#ifndef TRITON_RISCV_VECTORIZE_LOOPSHAPE_H
#define TRITON_RISCV_VECTORIZE_LOOPSHAPE_H

#include "Analysis/Strides.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// A vector loop's carried value: `update` combines it with `element`.
struct Reduction {
  Operation *update;
  vector::CombiningKind kind;
  Value element;
  /// `element` is a product that may be fused into the sum.
  Operation *product;
  /// The loop only seeks the least counter for which a condition holds, so it can stop there.
  arith::SelectOp search;
};

/// What the vectoriser learns of a loop before it builds anything. It only reads the IR.
class LoopShape {
public:
  LoopShape(LoopOp loop, const CostModel &cpu);

  /// False if the loop has to stay scalar.
  bool isValid() const { return valid; }
  /// Whether `op` does something different in each lane.
  bool isVarying(Operation *op);
  /// Whether a varying `op` has an effect, or a result that is needed as a vector.
  bool isNeeded(Operation *op);
  /// Whether `op` has no vector form, and is repeated for each lane.
  bool goesLaneByLane(Operation *op);
  /// The widest vectors that leave every live value in registers, and that the loop can fill.
  Width chooseWidth();
  int64_t usualLength();
  /// Whether the lanes of an access are evenly spaced, and by how many bytes if that is a constant.
  bool isStrided(Operation *access);
  std::optional<int64_t> constantStride(Operation *access);
  /// Whether `op` is an access to every second element, through vectors of twice the width.
  bool takesPairs(Operation *op);
  /// Whether an access is contiguous along another dimension than the vector's.
  bool runsAcross(Operation *access);
  /// Whether the body has at most that many vector values, and no loop or test on its usual path.
  bool isFlat(size_t mostValues);

  LoopOp loop;
  const CostModel &cpu;
  StrideAnalysis analysis;
  std::optional<Reduction> reduction;
  /// The step of a scan along the loop, which then has no reduction.
  ScanStepOp scan;
  /// The values that are needed as vectors.
  DenseSet<Value> wide;
  /// Those of them that count in equal steps.
  SetVector<Value> counters;
  /// The loads and stores that vary, and are widened.
  SmallVector<Operation *> accesses;

private:
  /// The values of which `op` needs vectors.
  SmallVector<Value> vectorsFor(Operation *op);
  void findReduction();
  void collect(Block &block);
  void findWideValues();
  bool spills(Width width);
  bool isSeldomRun(Operation *op);
  bool needsBroadcast(OpOperand &operand);

  bool valid = true;
  /// The operations that vary, each after those inside it.
  SmallVector<Operation *> operations;
};

} // namespace mlir::trv

#endif
