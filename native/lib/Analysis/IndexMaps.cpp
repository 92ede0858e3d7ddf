#include "Analysis/IndexMaps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::trv {
namespace {

/// The axes of a hypercube that make up one vector.
constexpr int64_t kAxesInVector = 4;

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

/// Extents are powers of two, so each axis owns a run of the bits of an element's row-major number.
/// An index into the source is put together from the runs that overlap its own.
SmallVector<AffineExpr> reshapedIndices(MLIRContext *context, ArrayRef<int64_t> from,
                                        ArrayRef<int64_t> to) {
  SmallVector<AffineExpr> element;
  SmallVector<int64_t> strides = computeStrides(to);
  for (auto [fromExtent, fromStride] : llvm::zip(from, computeStrides(from))) {
    AffineExpr index = getAffineConstantExpr(0, context);
    for (auto [axis, extent, stride] : llvm::enumerate(to, strides)) {
      int64_t low = std::max(stride, fromStride);
      int64_t high = std::min(stride * extent, fromStride * fromExtent);
      if (low >= high)
        continue;
      AffineExpr part = getAffineDimExpr(axis, context).floorDiv(low / stride);
      index = index + (high < stride * extent ? part % (high / low) : part) * (low / fromStride);
    }
    element.push_back(index);
  }
  return element;
}

bool isHypercube(ArrayRef<int64_t> shape) {
  return llvm::count(shape, 2) > kAxesInVector && *llvm::max_element(shape) == 2;
}

SmallVector<unsigned> storageOrder(ArrayRef<int64_t> shape) {
  SmallVector<unsigned> order = llvm::to_vector(llvm::seq<unsigned>(shape.size()));
  if (isHypercube(shape))
    std::rotate(order.begin(), order.begin() + kAxesInVector, order.end());
  return order;
}

} // namespace mlir::trv
