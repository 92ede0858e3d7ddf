#ifndef TRITON_RISCV_FUSION_PLANNING_EVALUATOR_H
#define TRITON_RISCV_FUSION_PLANNING_EVALUATOR_H

#include "Rewriting/LinearTerms.h"

namespace mlir::trv {

/// One iteration of a loop nest, and the elements already computed in it.
struct Point {
  Shape extents;
  Values indices;
  DenseMap<std::pair<Value, AffineMap>, Value> elements = decltype(elements)();
};

/// Runs `body` in loops over `extents`, or over the first `counts` of them, in storage order. It
/// must see to the dimension `skipped` itself.
void forEachPoint(Builder &b, ArrayRef<int64_t> extents, LoopFacts facts,
                  function_ref<void(Point &)> body, ArrayRef<Value> counts = {}, int skipped = -1);

/// Builds the scalar code for one element of a block. This is the fusion: a block that has no
/// buffer is recomputed from its operands, wherever one of its elements is wanted.
class Evaluator {
public:
  explicit Evaluator(DenseSet<Value> free) : free(std::move(free)) {}

  bool isFree(Value block) const { return free.contains(block); }
  Value element(Builder &b, Value block, AffineMap indices, Point &point);
  /// The body of `op` at `indices`; returns what it yields.
  Values run(Builder &b, linalg::GenericOp op, AffineMap indices, Point &point);
  /// Replaces a `tensor.extract` whose indices are scalars already.
  Value extract(Builder &b, tensor::ExtractOp op);
  /// A buffer that only this evaluator reads and writes, and so may lay out in storage order.
  Value privateBuffer(Builder &b, Value block);
  /// Keeps an element of a block that gets a buffer, or is a single scalar.
  void store(Builder &b, Value element, Value block, Value buffer, AffineMap indices, Point &point,
             Value mask = nullptr);
  static Value address(Builder &b, const LinearForm &form, AffineMap indices, Point &point);

  /// The blocks computed so far.
  DenseMap<Value, Value> buffers;
  /// Loads that take their addresses from here, as these may point at a copy.
  DenseMap<Operation *, LinearForm> redirected;

private:
  Value compute(Builder &b, Value block, AffineMap indices, Point &point);
  Value offset(Builder &b, Value buffer, Value block, AffineMap indices, Point &point);

  DenseSet<Value> free, privateBuffers;
  DenseMap<Value, Value> scalars;
};

} // namespace mlir::trv

#endif
