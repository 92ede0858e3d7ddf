#include "Folds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::trv {

TypedAttr uniformConstant(Value value) {
  Attribute constant;
  if (!value || !matchPattern(value, m_Constant(&constant)))
    return nullptr;
  if (auto block = dyn_cast<SplatElementsAttr>(constant))
    constant = block.getSplatValue<Attribute>();
  return isa<IntegerAttr, FloatAttr>(constant) ? cast<TypedAttr>(constant) : nullptr;
}

Value createUniform(OpBuilder &builder, Location loc, Type type, TypedAttr element) {
  if (auto block = dyn_cast<ShapedType>(type))
    element = DenseElementsAttr::get(block, Attribute(element));
  return arith::ConstantOp::create(builder, loc, element);
}

bool isZero(Value value) {
  return matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat());
}

namespace {

LogicalResult replace(Operation *op, ValueRange values, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, values);
  return success();
}

LogicalResult replaceByUniform(Operation *op, TypedAttr element, PatternRewriter &rewriter) {
  Type type = op->getResult(0).getType();
  return replace(op, createUniform(rewriter, op->getLoc(), type, element), rewriter);
}

/// If all of the source's elements are alike, so are the result's.
template <typename Op>
LogicalResult foldUniform(Op op, PatternRewriter &rewriter) {
  if (TypedAttr element = uniformConstant(op.getSrc()))
    return replaceByUniform(op, element, rewriter);
  auto splat = op->getOperand(0).template getDefiningOp<tt::SplatOp>();
  if (!splat)
    return failure();
  rewriter.replaceOpWithNewOp<tt::SplatOp>(op, op.getType(), splat.getSrc());
  return success();
}

/// For operations that their types define: two in a row are one, and one that keeps its type none.
template <typename Op>
LogicalResult foldRepeated(Op op, PatternRewriter &rewriter) {
  if (op.getSrc().getType() == op.getType())
    return replace(op, op.getSrc(), rewriter);
  auto first = op.getSrc().template getDefiningOp<Op>();
  if (!first)
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSrcMutable().assign(first.getSrc()); });
  return success();
}

LogicalResult foldPermutations(tt::TransOp op, PatternRewriter &rewriter) {
  if (llvm::is_sorted(op.getOrder()))
    return replace(op, op.getSrc(), rewriter);
  auto first = op.getSrc().getDefiningOp<tt::TransOp>();
  if (!first)
    return failure();
  SmallVector<int32_t> order =
      llvm::map_to_vector(op.getOrder(), [&](int32_t axis) { return first.getOrder()[axis]; });
  rewriter.replaceOpWithNewOp<tt::TransOp>(op, op.getType(), first.getSrc(), order);
  return success();
}

/// Puts the broadcast last, where it can meet another.
LogicalResult expandBeforeBroadcast(tt::ExpandDimsOp op, PatternRewriter &rewriter) {
  auto broadcast = op.getSrc().getDefiningOp<tt::BroadcastOp>();
  if (!broadcast)
    return failure();
  auto narrow = cast<RankedTensorType>(broadcast.getSrc().getType());
  Type type = RankedTensorType(RankedTensorType::Builder(narrow).insertDim(1, op.getAxis()));
  Value expanded =
      tt::ExpandDimsOp::create(rewriter, op.getLoc(), type, broadcast.getSrc(), op.getAxis());
  rewriter.replaceOpWithNewOp<tt::BroadcastOp>(op, op.getType(), expanded);
  return success();
}

LogicalResult foldJoinOfSplit(tt::JoinOp op, PatternRewriter &rewriter) {
  auto split = op.getLhs().getDefiningOp<tt::SplitOp>();
  if (!split || !llvm::equal(split.getResults(), op.getOperands()))
    return failure();
  return replace(op, split.getSrc(), rewriter);
}

LogicalResult foldSplitOfJoin(tt::SplitOp op, PatternRewriter &rewriter) {
  auto join = op.getSrc().getDefiningOp<tt::JoinOp>();
  return join ? replace(op, join.getOperands(), rewriter) : failure();
}

LogicalResult foldRangeOfOne(tt::RangeOp op, PatternRewriter &rewriter) {
  if (op.getType().getNumElements() != 1)
    return failure();
  return replaceByUniform(op, op.getStartAttr(), rewriter);
}

LogicalResult foldZeroOffset(tt::AddPtrOp op, PatternRewriter &rewriter) {
  return isZero(op.getOffset()) ? replace(op, op.getPtr(), rewriter) : failure();
}

LogicalResult foldConvertedZero(tt::FpToFpOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getSrc(), m_PosZeroFloat()))
    return failure();
  return replaceByUniform(op, rewriter.getZeroAttr(getElementTypeOrSelf(op.getType())), rewriter);
}

LogicalResult foldLoadMask(tt::LoadOp op, PatternRewriter &rewriter) {
  if (!uniformConstant(op.getMask()))
    return failure();
  if (isZero(op.getMask()))
    return op.getOther() ? replace(op, op.getOther(), rewriter) : failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.getOtherMutable().clear();
    op.getMaskMutable().clear();
  });
  return success();
}

LogicalResult foldStoreMask(tt::StoreOp op, PatternRewriter &rewriter) {
  if (!uniformConstant(op.getMask()))
    return failure();
  if (isZero(op.getMask()))
    rewriter.eraseOp(op);
  else
    rewriter.modifyOpInPlace(op, [&] { op.getMaskMutable().clear(); });
  return success();
}

} // namespace

void rewriteWithFolds(Operation *root, RewritePatternSet patterns) {
  auto add = [&](auto... folds) { (patterns.add(folds), ...); };
  add(foldUniform<tt::SplatOp>, foldUniform<tt::BroadcastOp>, foldUniform<tt::ExpandDimsOp>,
      foldUniform<tt::ReshapeOp>, foldUniform<tt::TransOp>);
  add(foldRepeated<tt::BroadcastOp>, foldRepeated<tt::ReshapeOp>, foldRepeated<tt::BitcastOp>);
  add(foldPermutations, expandBeforeBroadcast, foldJoinOfSplit, foldSplitOfJoin, foldRangeOfOne);
  add(foldZeroOffset, foldConvertedZero, foldLoadMask, foldStoreMask);
  // What has not settled by the driver's limit is still right.
  (void)applyPatternsGreedily(root, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
}

} // namespace mlir::trv
