#include "Builder/Builder.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_REDUCEINCHUNKS
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {

/// A `trv.reduce` with the combiner of the reduction `op`.
Values reduceLike(Builder &b, Operation *op, ValueRange inputs, unsigned axis) {
  SmallVector<Type> types;
  for (Value input : inputs)
    types.push_back(RankedTensorType(RankedTensorType::Builder(blockType(input)).dropDim(axis)));
  auto reduce = ReduceOp::create(b, types, inputs, axis);
  Region &combiner = op->getRegion(0);
  b.fill(reduce.getCombiner(), TypeRange(combiner.getArgumentTypes()),
         [&](ValueRange pairs) { return b.repeat(combiner, pairs); });
  return reduce.getResults();
}

/// Cuts each row into consecutive chunks, one for each lane. Elements still combine in order.
void reduceInChunks(Operation *op, const CostModel &cpu) {
  auto [axis, inputs] = *asFold(op);
  RankedTensorType type = blockType(inputs.front());
  int64_t length = type.getDimSize(axis);
  int64_t chunks = cpu.chunksOfRow(length, type.getNumElements() / length);
  if (!chunks)
    return;
  Builder b(op);
  Shape shape(type.getShape());
  shape[axis] = length / chunks;
  shape.insert(shape.begin() + axis, chunks);
  SmallVector<AffineExpr> element = b.dimensions(shape.size());
  element[axis] = element[axis] * (length / chunks) + element[axis + 1];
  element.erase(element.begin() + axis + 1);
  Values chunked;
  for (Value input : inputs)
    chunked.push_back(b.rearrange(input, shape, element));
  op->replaceAllUsesWith(reduceLike(b, op, reduceLike(b, op, chunked, axis + 1), axis));
  op->erase();
}

struct ReduceInChunks : TargetPass<impl::ReduceInChunksBase<ReduceInChunks>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    CostModel cpu = costModel();
    getOperation().walk([&](Operation *op) {
      auto plain = dyn_cast<linalg::ReduceOp>(op);
      if (plain ? !laneReduction(&plain.getBody()->front(), cpu) : isa<ReduceOp>(op))
        reduceInChunks(op, cpu);
    });
  }
};

} // namespace
} // namespace mlir::trv
