#include "Evaluator.h"
#include "Analysis/Strides.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {
namespace {

/// Index maps have no negative terms, so the largest value follows from the extents.
int64_t largest(AffineExpr expr, ArrayRef<int64_t> extents) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return extents[dim.getPosition()] - 1;
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue() < 0 ? INT32_MAX : constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t lhs = largest(binary.getLHS(), extents), rhs = largest(binary.getRHS(), extents);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return std::min(lhs, rhs - 1);
  default:
    return lhs / rhs;
  }
}

void collectTerms(AffineExpr expr, int64_t factor, SmallVectorImpl<AffineExpr> &terms) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add) {
    collectTerms(binary.getLHS(), factor, terms);
    collectTerms(binary.getRHS(), factor, terms);
  } else if (expr.getKind() == AffineExprKind::Mul) {
    collectTerms(binary.getLHS(), factor * cast<AffineConstantExpr>(binary.getRHS()).getValue(),
                 terms);
  } else {
    terms.push_back(expr * factor);
  }
}

/// Undoes the division of one reshape by the multiplication of another, where extents allow.
AffineExpr tighten(AffineExpr expr, ArrayRef<int64_t> extents) {
  AffineExpr zero = getAffineConstantExpr(0, expr.getContext());
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return largest(expr, extents) == 0 ? zero : expr;
  AffineExpr lhs = tighten(binary.getLHS(), extents), rhs = tighten(binary.getRHS(), extents);
  if (expr.getKind() == AffineExprKind::FloorDiv || expr.getKind() == AffineExprKind::Mod) {
    int64_t divisor = cast<AffineConstantExpr>(rhs).getValue();
    SmallVector<AffineExpr> terms;
    collectTerms(lhs, 1, terms);
    AffineExpr quotient = zero, rest = zero;
    for (AffineExpr term : terms)
      if (term.isMultipleOf(divisor))
        quotient = quotient + term.floorDiv(divisor);
      else
        rest = rest + term;
    if (largest(rest, extents) < divisor)
      return expr.getKind() == AffineExprKind::Mod ? rest : quotient;
  }
  return getAffineBinaryOpExpr(expr.getKind(), lhs, rhs);
}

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
    return b.resize(op->getOperand(0), type, isa<arith::IndexCastOp>(op));
  return b.createOrFold<arith::IndexCastOp>(type, index);
}

Value loadScratch(Builder &b, Value address, Type type) {
  Value always = b.boolean(true);
  return LoadOp::create(b, type, address, always, b.zero(type), /*isVolatile=*/false,
                        /*scratch=*/true);
}

} // namespace

AffineMap composeIndices(AffineMap outer, AffineMap inner, ArrayRef<int64_t> extents) {
  SmallVector<AffineExpr> results;
  for (AffineExpr expr : outer.getResults())
    results.push_back(tighten(expr.replaceDims(inner.getResults()), extents));
  return AffineMap::get(extents.size(), 0, results, outer.getContext());
}

AffineMap ownIndices(MLIRContext *context, ArrayRef<int64_t> extents) {
  AffineMap identity = AffineMap::getMultiDimIdentityMap(extents.size(), context);
  return composeIndices(identity, identity, extents);
}

AffineExpr flatIndex(AffineMap indices, ArrayRef<int64_t> shape) {
  AffineExpr flat = getAffineConstantExpr(0, indices.getContext());
  for (auto [index, extent] : llvm::zip_equal(indices.getResults(), shape))
    flat = flat * extent + index;
  return simplifyAffineExpr(flat, indices.getNumDims(), 0);
}

void forEachPoint(Builder &b, ArrayRef<int64_t> extents, ArrayRef<NamedAttribute> marks,
                  function_ref<void(Point &)> body, int skipped) {
  Point point{SmallVector<int64_t>(extents), {}};
  std::function<void()> descend = [&] {
    int dim = point.indices.size();
    if (dim == int(extents.size()))
      return body(point);
    auto next = [&](Value index, ValueRange) {
      point.indices.push_back(index);
      descend();
      return Builder::Values();
    };
    b.blockLoop(dim == skipped ? 1 : extents[dim], {}, next, marks);
  };
  descend();
}

Operation *soleAccess(linalg::GenericOp op) {
  Operation *access = nullptr;
  for (Operation &inner : *op.getBody()) {
    if (isPureScalar(&inner))
      continue;
    if (access || !addressOperand(&inner) || !hasVectorForm(&inner))
      return nullptr;
    access = &inner;
  }
  return access;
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
  if (auto view = block.getDefiningOp<ViewOp>(); view && !buffer)
    buffer = view.getBuffer();
  if (buffer)
    return loadScratch(b, offset(b, buffer, block, indices, point),
                       blockType(block).getElementType());
  return run(b, block.getDefiningOp<linalg::GenericOp>(), indices, point).front();
}

SmallVector<Value> Evaluator::run(Builder &b, linalg::GenericOp op, AffineMap indices,
                                  Point &point) {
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
  auto footprint = redirected.find(op);
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (isa<LoadOp>(inner) && footprint != redirected.end())
      mapping.map(addressOperand(&inner)->get(), address(b, footprint->second, indices, point));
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
  Value position = b.i64(0);
  for (auto [index, extent] : llvm::zip_equal(op.getIndices(), blockType(block).getShape())) {
    Value whole = b.mul(position, b.i64(extent));
    position = b.add(whole, fromIndex(b, index, b.getI64Type()));
  }
  Value address = b.add(buffers.lookup(block), b.mul(position, b.i64(bytesOf(op.getType()))));
  return loadScratch(b, address, op.getType());
}

Value Evaluator::offset(Builder &b, Value buffer, Value block, AffineMap indices, Point &point) {
  RankedTensorType type = blockType(block);
  Value position = indexValue(b, flatIndex(indices, type.getShape()), point);
  return b.add(buffer, b.mul(position, b.i64(bytesOf(type.getElementType()))));
}

void Evaluator::store(Builder &b, Value element, Value block, Value buffer, AffineMap indices,
                      Point &point) {
  if (!buffer) {
    scalars[block] = element;
    return;
  }
  Value address = offset(b, buffer, block, indices, point);
  StoreOp::create(b, element, address, b.boolean(true), /*scratch=*/true);
}

Value Evaluator::address(Builder &b, const Footprint &footprint, AffineMap indices, Point &point) {
  Value result = footprint.base;
  for (auto [index, stride] : llvm::zip_equal(indices.getResults(), footprint.strides))
    result = b.add(result, b.mul(indexValue(b, index, point), stride));
  return result;
}

std::optional<Footprint> Evaluator::footprint(Operation *op) {
  if (OpOperand *scalar = addressOperand(op))
    return Footprint{scalar->get(), {}};
  auto generic = dyn_cast<linalg::GenericOp>(op);
  Operation *access = generic ? soleAccess(generic) : nullptr;
  auto argument = access ? dyn_cast<BlockArgument>(addressOperand(access)->get()) : nullptr;
  if (!argument || argument.getOwner() != generic.getBody())
    return std::nullopt;
  OpOperand *input = generic.getMatchingOpOperand(argument);
  if (!free.contains(input->get()))
    return std::nullopt;

  // Build the address in a throw-away nest, and take it apart loop by loop.
  Builder b(op);
  SmallVector<int64_t> extents = generic.getStaticLoopRanges();
  Footprint result;
  SmallVector<Value> indices;
  forEachPoint(b, extents, {}, [&](Point &point) {
    AffineMap map = composeIndices(generic.getMatchingIndexingMap(input),
                                   ownIndices(b.getContext(), extents), extents);
    result.base = element(b, input->get(), map, point);
    indices = point.indices;
  });
  scf::ForOp nest;
  bool linear = true;
  result.strides.resize(extents.size());
  for (auto [index, stride] :
       llvm::zip_equal(llvm::reverse(indices), llvm::reverse(result.strides))) {
    scf::ForOp loop = scf::getForInductionVarOwner(index);
    if (!loop) {
      stride = index;
      continue;
    }
    nest = loop;
    LinearAnalysis analysis(loop);
    stride = linear ? analysis.stride(result.base, LinearAnalysis::Address) : nullptr;
    if ((linear = bool(stride)))
      result.base = analysis.start(result.base);
  }
  if (!nest)
    return result;
  for (Value stride : result.strides)
    linear = linear && hoistValue(stride, nest);
  linear = linear && hoistValue(result.base, nest);
  nest.erase();
  return linear ? std::optional(result) : std::nullopt;
}

} // namespace mlir::trv
