// What Triton's sorting networks are made of: blocks with an axis for each bit of an index.
#include "Blocks/Reductions.h"

#include "Analysis/IndexMaps.h"

namespace mlir::trv {

LogicalResult combinePairs(linalg::ReduceOp reduce) {
  Value pairs = reduce.getInputs()[0];
  int64_t axis = reduce.getDimensions()[0];
  Operation *combiner = &reduce.getBody()->front();
  auto start = reduce.getInits()[0].getDefiningOp<linalg::FillOp>();
  Attribute identity;
  if (shapeOf(pairs)[axis] != 2 || shapeOf(pairs).size() == 1 || !start ||
      !matchPattern(start.value(), m_Constant(&identity)) ||
      identity != Builder::identityOf(combiner->getName(), start.value().getType()))
    return failure();
  Builder b(reduce);
  ArrayRef<int64_t> shape = shapeOf(reduce.getResult(0));
  auto half = [&](int64_t which) {
    SmallVector<AffineExpr> element = b.dimensions(shape.size());
    element.insert(element.begin() + axis, b.getAffineConstantExpr(which));
    return Builder::Input(pairs, element);
  };
  reduce->replaceAllUsesWith(b.generic(
      shape, {half(0), half(1)}, [&](ValueRange in) { return Values{b.repeat(combiner, in)}; }));
  reduce.erase();
  return success();
}

void reshapeInMemory(linalg::GenericOp op) {
  if (op.getNumDpsInputs() != 1 || op.getNumResults() != 1 ||
      op.getBody()->getTerminator()->getOperand(0) != op.getBody()->getArgument(0) ||
      !op.getBody()->without_terminator().empty())
    return;
  Value source = op.getInputs()[0];
  RankedTensorType from = blockType(source), to = blockType(op.getResult(0));
  bool interleaves = from.getRank() > 1 && to.getRank() > 0 && from.getShape().back() == 2 &&
                     to.getShape().back() >= CostModel::kShortestRun;
  if ((isHypercube(from.getShape()) == isHypercube(to.getShape()) && !interleaves) ||
      from.getNumElements() != to.getNumElements() ||
      !llvm::equal(op.getIndexingMapsArray().front().getResults(),
                   reshapedIndices(op.getContext(), from.getShape(), to.getShape())))
    return;
  // Early, as the block may be computed straight into it.
  Builder b(&op->getBlock()->front());
  Value buffer = b.bufferFor(source);
  b.setInsertionPoint(op);
  b.setLoc(op.getLoc());
  CommitOp::create(b, source, buffer);
  op.getResult(0).replaceAllUsesWith(ViewOp::create(b, to, buffer));
  op.erase();
}

} // namespace mlir::trv
