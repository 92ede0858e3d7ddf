#ifndef TRITON_RISCV_BUILDER_BUILDER_H
#define TRITON_RISCV_BUILDER_BUILDER_H

#include "Analysis/Operations.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::trv {

using Values = SmallVector<Value>;

/// What is known of a new `trv.loop`, as its properties of these names.
struct LoopFacts {
  bool independent = false, parallel = false, cold = false;

  LoopFacts independently(bool holds = true) const { return {holds, parallel, cold}; }
  LoopFacts inAnyOrder(bool holds = true) const { return {independent, holds, cold}; }
  LoopFacts seldom() const { return {independent, parallel, true}; }
};

/// The one builder: scalar code, folded as it goes; control flow; and operations on blocks.
class Builder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Inserts before `op`, with its location.
  explicit Builder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  // Scalars. Most of these take vectors too.

  /// From now on each constant is built once, at the start of `block`.
  void gatherConstantsIn(Block *block) { constantsBlock = block; }
  Value constant(TypedAttr value);
  Value integer(Type type, int64_t value);
  Value i64(int64_t value) { return integer(getI64Type(), value); }
  Value boolean(bool value) { return integer(getI1Type(), value); }
  Value zero(Type type) { return constant(getZeroAttr(type)); }

  Value add(Value lhs, Value rhs);
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  /// Of unsigned values.
  Value quotient(Value lhs, Value rhs);
  /// The same, rounded up, of 64-bit counts.
  Value quotientUp(Value count, Value divisor);
  Value bitAnd(Value lhs, Value rhs);
  Value bitOr(Value lhs, Value rhs);
  Value minimum(Value lhs, Value rhs, bool isSigned = true);
  Value maximum(Value lhs, Value rhs, bool isSigned = true);
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// Converts between integer types, or between float types.
  Value convert(Value scalar, Type to, bool isSigned = true);
  Value bitcast(Value scalar, Type to);
  Value bitsOf(Value scalar);
  /// A folded copy of a one-result operation, on other operands.
  Value repeat(Operation *op, ValueRange operands);
  /// The binary operation of that name, on two values of one type.
  Value combine(OperationName combiner, Value lhs, Value rhs);
  /// A copy of the operations of `region`, on `arguments`; gives what its terminator takes.
  Values repeat(Region &region, ValueRange arguments);

  Value loadScratch(Value address, Type type, bool plainSum = false);
  void storeScratch(Value value, Value address, Value mask = nullptr);
  /// Asks for a line for each 64 of the `bytes` from `address` on.
  void prefetch(Value address, int64_t bytes);
  /// Room in the arena for the elements of `block`.
  Value bufferFor(Value block);

  // Control flow.

  using Iteration = function_ref<Values(Value index, ValueRange carried)>;
  /// A `trv.loop` over a part of a dimension of `extent` elements.
  LoopOp loop(Value lower, Value upper, int64_t extent, ValueRange initial, Iteration body,
              LoopFacts facts);
  /// An empty `trv.loop` from 0, in whose body the builder goes on. It is for a nest that is built
  /// only to be taken apart.
  LoopOp enterLoop(Value upper, int64_t extent);
  /// A `trv.loop` over a whole dimension, or just its body if the extent is 1.
  Values blockLoop(int64_t extent, ValueRange initial, Iteration body, LoopFacts facts);
  /// The same over the first `count` elements, or over all if that is null.
  Values firstOf(Value count, int64_t extent, ValueRange initial, Iteration body, LoopFacts facts);
  /// Loops over the first `counts` of `extents`, as `firstOf` takes them, outermost first.
  void nest(ArrayRef<int64_t> extents, ArrayRef<Value> counts, LoopFacts facts,
            function_ref<void(ValueRange indices)> body);
  /// Runs `body` for tiles that cover the first `count` elements: as many of each size as fit, in
  /// turn. The last size is 1.
  void cover(Value count, int64_t extent, ArrayRef<int64_t> sizes,
             function_ref<void(ValueRange indices)> body);
  /// An `scf.for` from 0 to `count`, of which later passes assume nothing.
  Values plainLoop(Value count, ValueRange initial, Iteration body);
  /// Runs `body` until the first value that it returns is false; the rest is the next state.
  /// `between` changes that only if another turn follows.
  using Turn = function_ref<Values(ValueRange state)>;
  Values doWhile(ValueRange initial, Turn body, Turn between = nullptr);
  Values branch(Value condition, function_ref<Values()> ifTrue, function_ref<Values()> ifFalse);
  void onlyIf(Value condition, function_ref<void()> body);
  /// Tells LLVM to keep the code under `condition` out of the way.
  Value unlikely(Value condition);
  /// Gives an empty `region` its block, which ends in a `trv.yield` of what `body` returns.
  void fill(Region &region, TypeRange arguments, function_ref<Values(ValueRange)> body);

  // Blocks, from functions on their elements.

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
  Value convertBlock(Value block, Type to);
  Value splat(Value scalar, ArrayRef<int64_t> shape);
  /// The first element of a block.
  Value unsplat(Value block);

  /// Reduces along `axis` with `combiner`, an operation that `identityOf` knows.
  Value reduce(Value block, int64_t axis, OperationName combiner);
  template <typename Combiner>
  Value reduce(Value block, int64_t axis) {
    return reduce(block, axis, OperationName(Combiner::getOperationName(), getContext()));
  }
  /// Null unless `combiner` is an arith operation with an identity.
  static TypedAttr identityOf(OperationName combiner, Type type);

  /// `sum + lhs @ rhs`, of matrices or of batches of them.
  Value contract(Value lhs, Value rhs, Value sum);

  /// The dimensions of a `generic` of this rank, for an `Input`.
  SmallVector<AffineExpr> dimensions(unsigned rank);
  /// In the body of a `generic`: its position along `axis`, as an i32.
  Value position(unsigned axis);

private:
  Value empty(ArrayRef<int64_t> shape, Type element);

  Block *constantsBlock = nullptr;
  DenseMap<Attribute, Value> constants;
};

} // namespace mlir::trv

#endif
