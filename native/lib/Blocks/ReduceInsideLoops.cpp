#include "Builder/Builder.h"
#include "Target/TargetPass.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_REDUCEINSIDELOOPS
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {

/// Whether `op` is just the operation `name`, element by element, on its inputs in order.
bool isElementwise(linalg::GenericOp op, OperationName name) {
  if (!op || !op->hasOneUse() || op.getBody()->getOperations().size() != 2)
    return false;
  Operation &step = op.getBody()->front();
  return step.getName() == name && llvm::equal(step.getOperands(), op.getRegionInputArgs()) &&
         llvm::equal(step.getResults(), op.getBody()->getTerminator()->getOperands()) &&
         llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) { return map.isIdentity(); });
}

void reduceInsideLoop(linalg::ReduceOp reduce, const CostModel &cpu) {
  // The loop's own sums and products of floats round in the order that the kernel gives them.
  Operation *combiner = &reduce.getBody()->front();
  if (isa<arith::AddFOp, arith::MulFOp>(combiner))
    return;
  auto result = dyn_cast<OpResult>(reduce.getInputs()[0]);
  auto loop = result ? dyn_cast<scf::ForOp>(result.getOwner()) : nullptr;
  auto identity = reduce.getInits()[0].getDefiningOp<linalg::FillOp>();
  if (!loop || !result.hasOneUse() || !identity || !matchPattern(identity.value(), m_Constant()))
    return;
  RankedTensorType type = blockType(result);
  int64_t rowBits = type.getShape().back() * type.getElementTypeBitWidth();
  if (reduce.getDimensions()[0] != type.getRank() - 1 ||
      !cpu.isWorthReducingEarly(rowBits, isa<arith::AddIOp>(combiner)))
    return;

  Value carried = loop.getTiedLoopRegionIterArg(loop.getTiedLoopInit(result));
  OpOperand &yielded = loop.getBody()->getTerminator()->getOpOperand(result.getResultNumber());
  auto update = yielded.get().getDefiningOp<linalg::GenericOp>();
  // The update may be masked, as `where(mask, acc + term, acc)`.
  linalg::GenericOp choice;
  if (isElementwise(update,
                    OperationName(arith::SelectOp::getOperationName(), loop.getContext())) &&
      update.getInputs()[2] == carried) {
    choice = update;
    update = choice.getInputs()[1].getDefiningOp<linalg::GenericOp>();
  }
  if (!isElementwise(update, combiner->getName()) || carried.getNumUses() != (choice ? 2u : 1u) ||
      !llvm::is_contained(update.getInputs(), carried))
    return;

  Builder b(loop);
  b.setLoc(reduce.getLoc());
  RankedTensorType reducedType = blockType(reduce.getResult(0));
  Value neutral = b.clone(*identity.value().getDefiningOp())->getResult(0);
  Value initial = b.splat(neutral, reducedType.getShape());
  auto reduced = [&](Value block) {
    Operation *copy = b.clone(*reduce);
    copy->setOperands({block, initial});
    return copy->getResult(0);
  };
  OpOperand *first = loop.getTiedLoopInit(result);
  first->set(reduced(first->get()));
  b.setInsertionPoint(yielded.get().getDefiningOp());
  Value term = update.getInputs()[update.getInputs()[0] == carried];
  if (choice)
    term = b.map({choice.getInputs()[0], term},
                 [&](ValueRange in) { return b.select(in[0], in[1], neutral); });
  term = reduced(term);
  carried.setType(reducedType);
  result.setType(reducedType);
  yielded.set(b.map({carried, term}, [&](ValueRange pair) { return b.repeat(combiner, pair); }));
  if (choice)
    choice.erase();
  update.erase();
  reduce.getResult(0).replaceAllUsesWith(result);
  reduce.erase();
}

struct ReduceInsideLoops : TargetPass<impl::ReduceInsideLoopsBase<ReduceInsideLoops>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    CostModel cpu = costModel();
    getOperation().walk([&](linalg::ReduceOp reduce) {
      if (laneReduction(&reduce.getBody()->front(), cpu))
        reduceInsideLoop(reduce, cpu);
    });
  }
};

} // namespace
} // namespace mlir::trv
