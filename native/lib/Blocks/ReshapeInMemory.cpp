#include "Analysis/IndexMaps.h"
#include "Builder/Builder.h"
#include "Target/CostModel.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_RESHAPEINMEMORY
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {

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

struct ReshapeInMemory : impl::ReshapeInMemoryBase<ReshapeInMemory> {
  void runOnOperation() override { getOperation().walk(reshapeInMemory); }
};

} // namespace
} // namespace mlir::trv
