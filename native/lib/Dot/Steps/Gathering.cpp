#include "Dot/Steps/Gathering.h"

namespace mlir::trv {

/// Whether two values of the regions of a dot are the same function of the regions' indices.
static bool isSameInRegions(Value a, Value b) {
  auto first = dyn_cast<BlockArgument>(a), second = dyn_cast<BlockArgument>(b);
  if (a == b || first || second)
    return a == b || (first && second && first.getArgNumber() == second.getArgNumber() &&
                      first.getOwner()->getParentOp() == second.getOwner()->getParentOp());
  Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
  return isa<arith::AddIOp, arith::MulIOp>(x) && x->getName() == y->getName() &&
         llvm::all_of_zip(x->getOperands(), y->getOperands(), isSameInRegions);
}

scf::ForOp accumulatingLoop(DotOp dot) {
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  auto load = dot.getInitial().front().getTerminator()->getOperand(0).getDefiningOp<LoadOp>();
  auto stores = dot.getEpilogue().getOps<StoreOp>();
  if (!loop || !load || !llvm::hasSingleElement(stores))
    return nullptr;
  StoreOp store = *stores.begin();
  BufferOp sums = bufferOf(store.getAddress());
  auto isOutside = [&](Value value) { return isInvariant(value, loop); };
  if (!sums || isInside(sums, loop) || store.getValue() != dot.getEpilogue().getArgument(3) ||
      !isSameInRegions(load.getAddress(), store.getAddress()) ||
      !llvm::all_of(dot.getLive(), isOutside))
    return nullptr;
  auto check = [&](Operation *op) {
    OpOperand *address = addressOperand(op);
    bool meddles = address && op != load && op != store && bufferOf(address->get()) == sums;
    return meddles ? WalkResult::interrupt() : WalkResult::advance();
  };
  return loop.walk(check).wasInterrupted() ? nullptr : loop;
}

BufferOp sumsOf(DotOp dot) {
  return bufferOf((*dot.getEpilogue().getOps<StoreOp>().begin()).getAddress());
}

LoopOp clearingNest(DotOp dot, scf::ForOp loop) {
  BufferOp sums = sumsOf(dot);
  SmallVector<Operation *> earlier;
  for (Operation *op = sums->getNextNode(); op && op != loop; op = op->getNextNode())
    op->walk([&](Operation *inner) {
      OpOperand *address = addressOperand(inner);
      if (address && bufferOf(address->get()) == sums)
        earlier.push_back(inner);
    });
  auto store = earlier.size() == 1 ? dyn_cast<StoreOp>(earlier.front()) : nullptr;
  if (sums->getBlock() != loop->getBlock() || !store || constantOf(store.getValue()) != 0)
    return nullptr;
  auto nest = dyn_cast<LoopOp>(loop->getBlock()->findAncestorOpInBlock(*store));
  auto check = [&](Operation *op) {
    bool isIdle = op == store || isa<LoopOp, YieldOp>(op) || isPureScalar(op);
    return isIdle ? WalkResult::advance() : WalkResult::interrupt();
  };
  return nest && !nest.getNumResults() && !nest.walk(check).wasInterrupted() ? nest : nullptr;
}

bool leavesMemoryAlone(scf::ForOp loop) {
  auto isHarmless = [](Operation *op) {
    if (auto store = dyn_cast<StoreOp>(op))
      return store.getScratch();
    if (auto load = dyn_cast<LoadOp>(op))
      return !load.getIsVolatile();
    return op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() || isMemoryEffectFree(op) ||
           isa<BufferOp, PrefetchOp, HasMatrixUnitOp, MatrixProductOp, WeaveLinesOp>(op);
  };
  auto check = [&](Operation *op) {
    return isHarmless(op) ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !loop.walk(check).wasInterrupted();
}

Value isLastStep(Builder &b, scf::ForOp loop) {
  Value ahead = b.sub(loop.getUpperBound(), loop.getInductionVar());
  return b.compare(arith::CmpIPredicate::ule, ahead, loop.getStep());
}

void gatherSteps(Builder &b, scf::ForOp loop, Value count, int64_t most,
                 function_ref<void(Gathered)> take, function_ref<void(Gathered)> multiply,
                 Value isDue) {
  Value isLast = loop ? isLastStep(b, loop) : nullptr;
  if (most == 1) {
    take({b.i64(0), b.i64(0), isLast});
    return multiply({b.i64(1), count, isLast});
  }
  Builder before(loop);
  before.setLoc(b.getLoc());
  auto newCounter = [&] {
    Value counter = BufferOp::create(before, b.getI64Type(), bytesOf(b.getI64Type()));
    before.storeScratch(before.i64(0), counter);
    return counter;
  };
  Value steps = newCounter(), depth = newCounter();

  Gathered now{b.loadScratch(steps, b.getI64Type()), b.loadScratch(depth, b.getI64Type()), isLast};
  take(now);
  now = {b.add(now.steps, b.i64(1)), b.add(now.depth, count), isLast};
  isDue = b.bitOr(isDue ? b.bitOr(isDue, isLast) : isLast,
                  b.compare(arith::CmpIPredicate::eq, now.steps, b.i64(most)));
  b.storeScratch(b.select(isDue, b.i64(0), now.steps), steps);
  b.storeScratch(b.select(isDue, b.i64(0), now.depth), depth);
  b.onlyIf(isDue, [&] { multiply(now); });
}

} // namespace mlir::trv
