#ifndef TRITON_RISCV_VECTORIZE_WIDENBODY_H
#define TRITON_RISCV_VECTORIZE_WIDENBODY_H

#include "Vectorize/Lanes.h"
#include "Vectorize/LoopShape.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {

/// Builds one strip of a vector loop: its body, for all the lanes in use at once.
class BodyWidener {
public:
  /// `strides` has the step of each counter, and of each strided address.
  BodyWidener(Builder &b, LoopShape &shape, const DenseMap<Value, Value> &strides, Lanes &lanes)
      : b(b), shape(shape), strides(strides), lanes(lanes) {}

  /// Sets the first lane of the index, or of a linear value that the strip loop carries.
  void seed(Value value, Value firstLane) { scalars.map(value, firstLane); }
  void run();
  Value vector(Value value);
  /// The scalar of a uniform value, else the vector.
  Value either(Value value);

private:
  Values widenBlock(Block &block);
  void widen(Operation *op);
  void keepFirstLane(Operation *op);
  Values widenElementwise(Operation *op);
  Values widenLoop(LoopOp op);
  Values widenBranch(scf::IfOp op);
  Values widenRepair(RepairOp op);
  Values blend(Value condition, Values ifTrue, ValueRange ifFalse);
  Values repeatForEachLane(Operation *op);
  Value counter(Value value);
  Access access(Operation *op, Value mask);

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
