#include "Vectorize/WidenBody.h"
#include "triton-riscv/Vectorize/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FOLDUNIFORMREDUCTIONS
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

using Predicate = arith::CmpIPredicate;

/// Past a mask the elements are often all the same, and their reduction needs no loop.
void foldUniformReduction(LoopOp loop) {
  Value carried = loop.getCarried()[0], next = loop.getYielded()[0];
  Value initial = loop.getInitial()[0], result = initial;
  Builder b(loop);
  Value runs = b.compare(Predicate::slt, loop.getLower(), loop.getUpper());
  if (!isInside(next, loop)) {
    result = b.select(runs, next, initial);
  } else if (next != carried) {
    Operation *update = next.getDefiningOp();
    if (!update || update->getNumOperands() != 2 ||
        !llvm::is_contained(update->getOperands(), carried))
      return;
    Value element = otherOperand(update, carried);
    Value count = b.sub(loop.getUpper(), loop.getLower());
    Value all =
        isInside(element, loop) ? nullptr : repeatedValue(b, update->getName(), element, count);
    if (!all)
      return;
    result = b.select(runs, b.repeat(update, {initial, all}), initial);
  }
  loop.getResult(0).replaceAllUsesWith(result);
  loop.getBody()->getTerminator()->setOperand(0, carried);
  if (next != carried && isInside(next, loop) && next.use_empty())
    next.getDefiningOp()->erase();
}

/// `first`, and what follows from it and constants alone.
SetVector<Operation *> consequencesOf(Operation *first) {
  SetVector<Operation *> found;
  found.insert(first);
  auto isKnown = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return found.contains(op) ||
           (isa_and_nonnull<arith::ConstantOp>(op) &&
            (op->getBlock() != first->getBlock() || op->isBeforeInBlock(first)));
  };
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode())
    if (op->getNumResults() && op->getNumOperands() && isPureScalar(op) &&
        llvm::all_of(inputsOf(op), isKnown))
      found.insert(op);
  return found;
}

/// A softmax pads its rows with -inf, and takes their maximum off. The padding then stays -inf, and
/// its weight is a constant, unless that maximum is -inf or NaN.
void foldPadding(arith::SubFOp shifted) {
  Value lowest = shifted.getLhs(), maximum = shifted.getRhs();
  for (auto loop = shifted->getParentOfType<LoopOp>(); loop; loop = loop->getParentOfType<LoopOp>())
    if (loop.getVector() && StrideAnalysis(loop).varies(maximum))
      return;
  SetVector<Operation *> chain = consequencesOf(shifted);
  auto isOutside = [&](Operation *user) {
    return !chain.contains(shifted->getBlock()->findAncestorOpInBlock(*user));
  };
  Values results;
  for (Operation *op : chain)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), isOutside))
        results.push_back(result);
  if (chain.size() == 1 || results.empty())
    return;

  Builder b(shifted);
  auto from = [&](Value difference) {
    IRMapping mapping;
    mapping.map(shifted.getResult(), difference);
    for (Operation *op : llvm::drop_begin(chain))
      b.clone(*op, mapping);
    return llvm::map_to_vector(results, [&](Value result) { return mapping.lookup(result); });
  };
  Value isOdd = arith::CmpFOp::create(b, arith::CmpFPredicate::ULE, maximum, lowest);
  Values folded = b.branch(
      b.unlikely(isOdd), [&] { return from(b.clone(*shifted)->getResult(0)); },
      [&] { return from(lowest); });
  for (auto [result, value] : llvm::zip_equal(results, folded))
    result.replaceAllUsesWith(value);
}

struct FoldUniformReductions : impl::FoldUniformReductionsBase<FoldUniformReductions> {
  void runOnOperation() override {
    getOperation().walk([](LoopOp loop) {
      if (loop.getParallel() && loop.getNumResults())
        foldUniformReduction(loop);
    });
    SmallVector<arith::SubFOp> paddings;
    getOperation().walk([&](arith::SubFOp op) {
      if (matchPattern(op.getLhs(), m_NegInfFloat()))
        paddings.push_back(op);
    });
    llvm::for_each(paddings, foldPadding);
  }
};

} // namespace
} // namespace mlir::trv
