#include "Fusion/Planning/Evaluator.h"

#include "Analysis/IndexMaps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::trv {
namespace {

Value indexValue(Builder &b, AffineExpr expr, const Point &point) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return point.indices[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return b.i64(constant.getValue());
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Value lhs = indexValue(b, binary.getLHS(), point), rhs = indexValue(b, binary.getRHS(), point);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return b.add(lhs, rhs);
  case AffineExprKind::Mul:
    return b.mul(lhs, rhs);
  case AffineExprKind::Mod:
    return arith::RemUIOp::create(b, lhs, rhs);
  default:
    return arith::DivUIOp::create(b, lhs, rhs);
  }
}

/// The integer behind a value of type `index`.
Value fromIndex(Builder &b, Value index, Type type) {
  Operation *op = index.getDefiningOp();
  if (isa_and_nonnull<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return b.convert(op->getOperand(0), type, isa<arith::IndexCastOp>(op));
  return b.createOrFold<arith::IndexCastOp>(type, index);
}

} // namespace

void forEachPoint(Builder &b, ArrayRef<int64_t> extents, LoopFacts facts,
                  function_ref<void(Point &)> body, ArrayRef<Value> counts, int skipped) {
  SmallVector<unsigned> order = storageOrder(extents);
  Shape lengths;
  Values bounds;
  for (unsigned dim : order) {
    bool loops = int(dim) != skipped;
    lengths.push_back(loops ? extents[dim] : 1);
    bounds.push_back(loops && !counts.empty() ? counts[dim] : nullptr);
  }
  b.nest(lengths, bounds, facts, [&](ValueRange indices) {
    Point point{Shape(extents), Values(extents.size())};
    for (auto [dim, index] : llvm::zip_equal(order, indices))
      point.indices[dim] = index;
    body(point);
  });
}

Value Evaluator::element(Builder &b, Value block, AffineMap indices, Point &point) {
  if (Value known = point.elements.lookup({block, indices}))
    return known;
  Value result = compute(b, block, indices, point);
  return point.elements[{block, indices}] = result;
}

Value Evaluator::compute(Builder &b, Value block, AffineMap indices, Point &point) {
  if (Value scalar = scalars.lookup(block))
    return scalar;
  if (auto fill = block.getDefiningOp<linalg::FillOp>())
    return fill.value();
  Value buffer = free.contains(block) ? nullptr : buffers.lookup(block);
  auto view = block.getDefiningOp<ViewOp>();
  if (view && !buffer)
    buffer = view.getBuffer();
  if (buffer)
    return b.loadScratch(offset(b, buffer, block, indices, point),
                         blockType(block).getElementType(), view && holdsPlainSum(view));
  return run(b, block.getDefiningOp<linalg::GenericOp>(), indices, point).front();
}

Values Evaluator::run(Builder &b, linalg::GenericOp op, AffineMap indices, Point &point) {
  IRMapping mapping;
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value argument = op.getMatchingBlockArgument(input);
    if (argument.use_empty())
      continue;
    AffineMap map = composeIndices(op.getMatchingIndexingMap(input), indices, point.extents);
    mapping.map(argument, element(b, input->get(), map, point));
  }

  auto restate = [&](Operation *copy) -> Value {
    Builder at(copy);
    if (auto index = dyn_cast<linalg::IndexOp>(copy))
      return arith::IndexCastOp::create(at, at.getIndexType(),
                                        indexValue(at, indices.getResult(index.getDim()), point));
    if (auto gather = dyn_cast<tensor::ExtractOp>(copy))
      return extract(at, gather);
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(copy) &&
        copy->getOperand(0).getType().isIndex())
      return fromIndex(at, copy->getOperand(0), copy->getResult(0).getType());
    return nullptr;
  };
  auto form = redirected.find(op);
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (isa<LoadOp>(inner) && form != redirected.end())
      mapping.map(addressOperand(&inner)->get(), address(b, form->second, indices, point));
    Operation *copy = b.clone(inner, mapping);
    copy->walk([&](Operation *nested) {
      Value replacement = restate(nested);
      if (!replacement)
        return;
      if (nested == copy)
        mapping.map(inner.getResult(0), replacement);
      nested->getResult(0).replaceAllUsesWith(replacement);
      nested->erase();
    });
  }
  return llvm::map_to_vector(op.getBody()->getTerminator()->getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

Value Evaluator::extract(Builder &b, tensor::ExtractOp op) {
  Value block = op.getTensor();
  if (Value scalar = scalars.lookup(block))
    return scalar;
  Point point{Shape(shapeOf(block)), {}};
  for (Value index : op.getIndices())
    point.indices.push_back(fromIndex(b, index, b.getI64Type()));
  AffineMap own = b.getMultiDimIdentityMap(point.extents.size());
  return b.loadScratch(offset(b, buffers.lookup(block), block, own, point), op.getType());
}

Value Evaluator::privateBuffer(Builder &b, Value block) {
  return *privateBuffers.insert(b.bufferFor(block)).first;
}

Value Evaluator::offset(Builder &b, Value buffer, Value block, AffineMap indices, Point &point) {
  Shape shape(shapeOf(block));
  if (privateBuffers.contains(buffer) && isHypercube(shape)) {
    SmallVector<unsigned> order = storageOrder(shape);
    indices = indices.getSubMap(order);
    shape = llvm::map_to_vector(order, [&](unsigned axis) { return shapeOf(block)[axis]; });
  }
  Value position = indexValue(b, flatIndex(indices, shape), point);
  return b.add(buffer, b.mul(position, b.i64(bytesOf(getElementTypeOrSelf(block)))));
}

void Evaluator::store(Builder &b, Value element, Value block, Value buffer, AffineMap indices,
                      Point &point, Value mask) {
  if (!buffer) {
    scalars[block] = element;
    return;
  }
  b.storeScratch(element, offset(b, buffer, block, indices, point), mask);
}

Value Evaluator::address(Builder &b, const LinearForm &form, AffineMap indices, Point &point) {
  Value result = form.base;
  for (auto [index, stride] : llvm::zip_equal(indices.getResults(), form.strides))
    result = b.add(result, b.mul(indexValue(b, index, point), stride));
  return result;
}

} // namespace mlir::trv
