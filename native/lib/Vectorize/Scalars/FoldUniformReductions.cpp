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

struct FoldUniformReductions : impl::FoldUniformReductionsBase<FoldUniformReductions> {
  void runOnOperation() override {
    getOperation().walk([](LoopOp loop) {
      if (loop.getParallel() && loop.getNumResults())
        foldUniformReduction(loop);
    });
  }
};

} // namespace
} // namespace mlir::trv
