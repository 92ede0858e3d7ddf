#ifndef TRITON_RISCV_TRITONTOLINALG_BLOCKBUILDER_H
#define TRITON_RISCV_TRITONTOLINALG_BLOCKBUILDER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::trv {

using Values = SmallVector<Value>;
using Shape = SmallVector<int64_t>;

/// Empty for a scalar.
ArrayRef<int64_t> shapeOf(Value value);

/// Builds operations on Triton's blocks from functions on their elements.
class BlockBuilder : public ImplicitLocOpBuilder {
public:
  /// Constants gather at the start of `entry`.
  BlockBuilder(Location loc, Block *entry);

  /// A block and the element of it that each position reads (by default, its own); or a scalar.
  struct Input {
    Input(Value value) : value(value) {}
    Input(Value value, ArrayRef<AffineExpr> element) : value(value), element(element) {}
    Value value;
    std::optional<SmallVector<AffineExpr>> element;
  };

  /// Builds the scalar code for one position, and gives its results.
  using Body = function_ref<Values(ValueRange)>;

  /// A `linalg.generic` over `shape`. Uniform inputs are captured as scalars, and if nothing else
  /// varies and `pure` holds, the body runs once and its results are splatted.
  Values generic(ArrayRef<int64_t> shape, ArrayRef<Input> inputs, Body body, bool pure = true);

  /// `generic` over the shape of the blocks among `operands`, or plain scalar code if none is one.
  Values elementwise(ValueRange operands, Body body, bool pure = true);

  /// A pure `elementwise` with one result.
  Value map(ValueRange operands, function_ref<Value(ValueRange)> body);

  /// A block of `shape` whose every position is the given element of `source`.
  Value rearrange(Value source, ArrayRef<int64_t> shape, ArrayRef<AffineExpr> element);
  Value reshape(Value source, ArrayRef<int64_t> shape);
  Value splat(Value scalar, ArrayRef<int64_t> shape);
  /// The first element of a block.
  Value unsplat(Value block);

  /// Reduces along `axis` with `combiner`, an operation that `identityOf` knows.
  Value reduce(Value block, int64_t axis, OperationName combiner);
  /// Null unless `combiner` is an arith operation with an identity.
  static TypedAttr identityOf(OperationName combiner, Type type);

  /// The dimensions of a `generic` of this rank, for an `Input`.
  SmallVector<AffineExpr> dimensions(unsigned rank);
  /// In the body of a `generic`: its position along `axis`, as an i32.
  Value position(unsigned axis);

  /// `scf.if` on `condition`, with the results of the two sides.
  Values branch(Value condition, function_ref<Values()> then, function_ref<Values()> otherwise);

  Value constant(TypedAttr value);
  Value integer(Type type, int64_t value);
  Value zero(Type type) { return constant(getZeroAttr(type)); }

  /// Converts a scalar between integer types, or between float types.
  Value convert(Value scalar, Type to, bool isSigned = true);
  Value convertBlock(Value block, Type to);
  /// Reinterprets a scalar.
  Value bitcast(Value scalar, Type to);
  Value bitsOf(Value scalar);

private:
  Value empty(ArrayRef<int64_t> shape, Type element);

  Block *entry;
  DenseMap<Attribute, Value> constants;
};

} // namespace mlir::trv

#endif
