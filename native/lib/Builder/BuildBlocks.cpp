// The operations of Builder on blocks.
#include "Builder/Builder.h"

#include "Analysis/IndexMaps.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::trv {

/// The scalar that every element of `value` is, or null.
static Value uniformElement(Value value) {
  if (auto fill = value.getDefiningOp<linalg::FillOp>())
    return fill.getInputs().front();
  return isBlock(value.getType()) ? Value() : value;
}

Values Builder::generic(ArrayRef<int64_t> shape, ArrayRef<Input> inputs, Body body, bool pure) {
  // Only the finished body tells its result types, so it is built in a temporary operation.
  auto holder = scf::ExecuteRegionOp::create(*this, TypeRange());
  Block *block = createBlock(&holder.getRegion());
  AffineMap identity = getMultiDimIdentityMap(shape.size());
  Values operands, elements;
  SmallVector<AffineMap> maps;
  auto read = [&](const Input &input) {
    operands.push_back(input.value);
    maps.push_back(input.element ? AffineMap::get(shape.size(), 0, *input.element, getContext())
                                 : identity);
    return block->addArgument(getElementTypeOrSelf(input.value), getLoc());
  };
  for (const Input &input : inputs) {
    Value uniform = uniformElement(input.value);
    elements.push_back(uniform ? uniform : read(input));
  }
  Values results = body(elements);
  setInsertionPoint(holder);

  if (pure && operands.empty() && block->getOps<linalg::IndexOp>().empty()) {
    holder->getBlock()->getOperations().splice(holder->getIterator(), block->getOperations());
    for (Value &result : results)
      result = splat(result, shape);
  } else {
    if (results.empty() && operands.empty())
      read(inputs.front()); // Something must give the shape.
    Values outs;
    for (Value result : results) {
      outs.push_back(empty(shape, result.getType()));
      maps.push_back(identity);
      block->addArgument(result.getType(), getLoc());
    }
    SmallVector<utils::IteratorType> parallel(shape.size(), utils::IteratorType::parallel);
    auto op = linalg::GenericOp::create(*this, TypeRange(outs), operands, outs, maps, parallel);
    op.getRegion().takeBody(holder.getRegion());
    setInsertionPointToEnd(block);
    linalg::YieldOp::create(*this, results);
    results = op.getResults();
  }
  setInsertionPointAfter(holder);
  holder.erase();
  return results;
}

Values Builder::elementwise(ValueRange operands, Body body, bool pure) {
  auto block = llvm::find_if(operands, [](Value value) { return isBlock(value.getType()); });
  if (block == operands.end())
    return body(operands);
  return generic(shapeOf(*block), SmallVector<Input>(operands.begin(), operands.end()), body, pure);
}

Value Builder::map(ValueRange operands, function_ref<Value(ValueRange)> body) {
  return elementwise(operands, [&](ValueRange in) { return Values{body(in)}; }).front();
}

Value Builder::rearrange(Value source, ArrayRef<int64_t> shape, ArrayRef<AffineExpr> element) {
  return generic(shape, Input(source, element), [](ValueRange in) { return Values(in); }).front();
}

Value Builder::reshape(Value source, ArrayRef<int64_t> shape) {
  ArrayRef<int64_t> from = shapeOf(source);
  return from == shape ? source
                       : rearrange(source, shape, reshapedIndices(getContext(), from, shape));
}

Value Builder::splat(Value scalar, ArrayRef<int64_t> shape) {
  return linalg::FillOp::create(*this, scalar, empty(shape, scalar.getType())).getResult(0);
}

Value Builder::unsplat(Value block) {
  if (Value uniform = uniformElement(block))
    return uniform;
  return tensor::ExtractOp::create(*this, block,
                                   Values(shapeOf(block).size(), zero(getIndexType())));
}

Value Builder::empty(ArrayRef<int64_t> shape, Type element) {
  return tensor::EmptyOp::create(*this, shape, element);
}

TypedAttr Builder::identityOf(OperationName combiner, Type type) {
  StringRef name = combiner.getStringRef();
  if (auto real = dyn_cast<FloatType>(type)) {
    const llvm::fltSemantics &format = real.getFloatSemantics();
    auto identity = llvm::StringSwitch<std::optional<APFloat>>(name)
                        .Case("arith.addf", APFloat::getZero(format, /*Negative=*/true))
                        .Case("arith.mulf", APFloat::getOne(format))
                        .Case("arith.maxnumf", APFloat::getQNaN(format))
                        .Case("arith.minnumf", APFloat::getQNaN(format))
                        .Case("arith.maximumf", APFloat::getInf(format, /*Negative=*/true))
                        .Case("arith.minimumf", APFloat::getInf(format))
                        .Default(std::nullopt);
    return identity ? FloatAttr::get(type, *identity) : TypedAttr();
  }
  unsigned bits = type.getIntOrFloatBitWidth();
  if (llvm::is_contained({"arith.addi", "arith.ori", "arith.xori", "arith.maxui"}, name))
    return IntegerAttr::get(type, 0);
  auto identity = llvm::StringSwitch<std::optional<APInt>>(name)
                      .Case("arith.muli", APInt(bits, 1))
                      .Case("arith.andi", APInt::getAllOnes(bits))
                      .Case("arith.minui", APInt::getAllOnes(bits))
                      .Case("arith.maxsi", APInt::getSignedMinValue(bits))
                      .Case("arith.minsi", APInt::getSignedMaxValue(bits))
                      .Default(std::nullopt);
  return identity ? IntegerAttr::get(type, *identity) : TypedAttr();
}

Value Builder::reduce(Value block, int64_t axis, OperationName combiner) {
  Shape shape(shapeOf(block));
  shape.erase(shape.begin() + axis);
  Type type = getElementTypeOrSelf(block);
  Value init = splat(constant(identityOf(combiner, type)), shape);
  auto combine = [&](OpBuilder &builder, Location loc, ValueRange in) {
    Operation *combined = builder.create(loc, combiner.getIdentifier(), {in[1], in[0]}, type);
    linalg::YieldOp::create(builder, loc, combined->getResults());
  };
  return linalg::ReduceOp::create(*this, block, init, axis, combine).getResult(0);
}

Value Builder::contract(Value lhs, Value rhs, Value sum) {
  if (shapeOf(sum).size() == 2)
    return linalg::MatmulOp::create(*this, ValueRange{lhs, rhs}, sum).getResult(0);
  return linalg::BatchMatmulOp::create(*this, ValueRange{lhs, rhs}, sum).getResult(0);
}

SmallVector<AffineExpr> Builder::dimensions(unsigned rank) {
  return SmallVector<AffineExpr>(getMultiDimIdentityMap(rank).getResults());
}

Value Builder::position(unsigned axis) {
  return arith::IndexCastOp::create(*this, getI32Type(), linalg::IndexOp::create(*this, axis));
}

Value Builder::convertBlock(Value block, Type to) {
  if (getElementTypeOrSelf(block) == to)
    return block;
  return map(block, [&](ValueRange in) { return convert(in[0], to); });
}

} // namespace mlir::trv
