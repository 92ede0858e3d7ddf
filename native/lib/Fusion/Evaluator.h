#ifndef TRITON_RISCV_TRANSFORMS_EVALUATOR_H
#define TRITON_RISCV_TRANSFORMS_EVALUATOR_H

#include "Builder/Builder.h"

namespace mlir::trv {

/// One iteration of a loop nest, and the elements already computed in it.
struct Point {
  SmallVector<int64_t> extents;
  SmallVector<Value> indices;
  DenseMap<std::pair<Value, AffineMap>, Value> elements = decltype(elements)();
};

/// The addresses of a block's elements: `base + sum(index * stride)`, in bytes.
struct Footprint {
  Value base;
  SmallVector<Value> strides;
};

/// `outer` after `inner`, simplified with the help of the extents of `inner`'s dimensions.
AffineMap composeIndices(AffineMap outer, AffineMap inner, ArrayRef<int64_t> extents);
AffineMap ownIndices(MLIRContext *context, ArrayRef<int64_t> extents);
/// The position of an element in a row-major block.
AffineExpr flatIndex(AffineMap indices, ArrayRef<int64_t> shape);

/// Runs `body` in loops over `extents`, but for dimension `skipped`, which it must set itself.
void forEachPoint(Builder &b, ArrayRef<int64_t> extents, ArrayRef<NamedAttribute> marks,
                  function_ref<void(Point &)> body, int skipped = -1);

/// The one load or store at the top of a generic's body, if that is its only access to memory.
Operation *soleAccess(linalg::GenericOp op);

/// Builds the scalar code for one element of a block. This is the fusion: a block that has no
/// buffer is recomputed from its operands, wherever one of its elements is wanted.
class Evaluator {
public:
  Value element(Builder &b, Value block, AffineMap indices, Point &point);
  /// The body of `op` at `indices`; returns what it yields.
  SmallVector<Value> run(Builder &b, linalg::GenericOp op, AffineMap indices, Point &point);
  /// Replaces a `tensor.extract` whose indices are scalars already.
  Value extract(Builder &b, tensor::ExtractOp op);
  /// Keeps an element of a block that gets a buffer, or is a single scalar.
  void store(Builder &b, Value element, Value block, Value buffer, AffineMap indices, Point &point);
  /// The addresses that a load or store touches, if they are linear in every dimension. It must
  /// depend on free blocks alone. The values are built in front of `op`.
  std::optional<Footprint> footprint(Operation *op);
  Value address(Builder &b, const Footprint &footprint, AffineMap indices, Point &point);

  /// Index arithmetic: always recomputed, so that addresses and masks stay open to analysis.
  DenseSet<Value> free;
  /// The blocks computed so far.
  DenseMap<Value, Value> buffers;
  /// Loads that take their addresses from here, as these may point at a copy.
  DenseMap<Operation *, Footprint> redirected;

private:
  Value compute(Builder &b, Value block, AffineMap indices, Point &point);
  Value offset(Builder &b, Value buffer, Value block, AffineMap indices, Point &point);

  DenseMap<Value, Value> scalars;
};

} // namespace mlir::trv

#endif
