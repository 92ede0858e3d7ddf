#ifndef TRITON_RISCV_TRANSFORMS_WIDENBODY_H
#define TRITON_RISCV_TRANSFORMS_WIDENBODY_H

#include "LoopShape.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {

/// Builds one strip of a vector loop: its body, for all the lanes in use at once.
class BodyWidener {
public:
  BodyWidener(Builder &b, LoopShape &shape, Lanes &lanes) : b(b), shape(shape), lanes(lanes) {}

  /// Sets the first lane of the index, or of a linear value that the strip loop carries.
  void seed(Value value, Value firstLane) { scalars.map(value, firstLane); }
  void run();
  Value vector(Value value);
  /// The scalar of a uniform value, else the vector.
  Value either(Value value);

private:
  Builder::Values widenBlock(Block &block);
  void widen(Operation *op);
  void keepFirstLane(Operation *op);
  Builder::Values widenElementwise(Operation *op);
  Builder::Values widenLoop(scf::ForOp op);
  Builder::Values widenBranch(scf::IfOp op);
  Builder::Values repeatForEachLane(Operation *op);
  Value counter(Value value);
  Access access(Operation *op, Value mask);

  Builder &b;
  LoopShape &shape;
  Lanes &lanes;
  /// Uniform values, and the first lane of linear ones.
  IRMapping scalars;
  DenseMap<Value, Value> vectors;
};

} // namespace mlir::trv

#endif
