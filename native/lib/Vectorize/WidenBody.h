#ifndef TRITON_RISCV_VECTORIZE_WIDENBODY_H
#define TRITON_RISCV_VECTORIZE_WIDENBODY_H

#include "Rewriting/LinearTerms.h"
#include "Vectorize/Lanes/Lanes.h"
#include "Vectorize/LoopShape.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {

/// What `count` copies of `element` combine to, at least one; null if that takes a loop.
Value repeatedValue(Builder &b, OperationName combiner, Value element, Value count);

/// Of a scan's combiner, or null. The strips of a scan that has one start from it.
TypedAttr identityOf(ScanStepOp scan);

/// The step of each counter, and of each strided address.
DenseMap<Value, Value> buildStrides(LoopShape &shape, LinearTerms &terms);

/// Builds one strip of a vector loop: its body, for all the lanes in use at once.
class BodyWidener {
public:
  BodyWidener(Builder &b, LoopShape &shape, const DenseMap<Value, Value> &strides, Lanes &lanes)
      : b(b), shape(shape), strides(strides), lanes(lanes) {}

  /// Sets the first lane of the index or of a linear value, or the running value of a scan.
  void seed(Value value, Value firstLane) { scalars.map(value, firstLane); }
  void run();
  Value vector(Value value);
  /// The scalar of a uniform value, else the vector.
  Value either(Value value);

  /// For each step of a scan, a vector whose first lanes are the identity, and stay so from strip
  /// to strip. Without these, the steps take masks.
  Values paddings;

private:
  Values widenBlock(Block &block);
  void widen(Operation *op);
  void keepFirstLane(Operation *op);
  Value widenLoad(LoadOp op);
  void widenStore(StoreOp op);
  void widenAccumulate(AccumulateOp op);
  Values widenScan(ScanStepOp op);
  Value widenBfloat(RoundToBfloatOp op);
  Values widenElementwise(Operation *op);
  Values widenLoop(LoopOp op);
  Values widenBranch(scf::IfOp op);
  Values widenRepair(RepairOp op);
  Values blend(Value condition, Values ifTrue, ValueRange ifFalse);
  Values repeatForEachLane(Operation *op);
  Value counter(Value value);
  /// A mask that is the same in all lanes is a scalar to branch on. Gives that, then the lanes' own
  /// mask or null.
  std::pair<Value, Value> splitMask(Value mask);
  Access access(Operation *op, Value laneMask);

  Builder &b;
  LoopShape &shape;
  const DenseMap<Value, Value> &strides;
  Lanes &lanes;
  /// Uniform values, and the first lane of linear ones.
  IRMapping scalars;
  DenseMap<Value, Value> vectors;
};

} // namespace mlir::trv

#endif
