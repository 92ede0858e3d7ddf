#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "Vectorize/Lanes.h"
#include "Vectorize/Pointers.h"
#include "Vectorize/Quotients.h"
#include "Vectorize/Strips.h"
#include "Vectorize/WidenBody.h"
#include "triton-riscv/Vectorize/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_VECTORIZE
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
}

void reportSlowPaths(LoopShape &shape) {
  if (shape.loop.getCold())
    return;
  shape.loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<RepairOp>(op) || !shape.isVarying(op))
      return WalkResult::skip();
    bool loads = isa<LoadOp>(op);
    if (shape.goesLaneByLane(op)) {
      emitRemark(op->getLoc(), "scalar loop: ") << op->getName() << " has no vector form";
      return WalkResult::skip();
    }
    if (!addressOperand(op))
      return WalkResult::advance();
    if (!shape.isStrided(op))
      emitRemark(op->getLoc(), loads ? "gather" : "scatter")
          << ": the addresses are not evenly spaced along the vector dimension";
    else if (shape.constantStride(op) != accessBytes(op))
      emitRemark(op->getLoc(), loads ? "strided load" : "strided store")
          << (shape.constantStride(op) || shape.runsAcross(op)
                  ? ": the elements are not adjacent along the vector dimension"
                  : ": the stride is known only at run time, and is tested there");
    return WalkResult::advance();
  });
}

/// What is left outside the vector loops takes upstream's form.
void lowerScalarForm(Operation *op) {
  Builder b(op);
  if (auto step = dyn_cast<MultiplyAddOp>(op)) {
    step.replaceAllUsesWith(plainMultiplyAdd(b, step.getLhs(), step.getRhs(), step.getAddend()));
    step.erase();
  } else if (auto repair = dyn_cast<RepairOp>(op)) {
    repair.replaceAllUsesWith(b.branch(
        repair.getCondition(), [&] { return b.repeat(repair.getRegion(), {}); },
        [&] { return Values(repair.getUsual()); }));
    repair.erase();
  } else if (auto sum = dyn_cast<AccumulateOp>(op)) {
    Value sofar = b.loadScratch(sum.getAddress(), sum.getValue().getType());
    b.storeScratch(b.combine(sum.getCombinerName(), sofar, sum.getValue()), sum.getAddress());
    sum.erase();
  } else if (auto scan = dyn_cast<ScanStepOp>(op)) {
    scan.replaceAllUsesWith(b.branch(
        b.compare(Predicate::ne, scan.getPosition(), b.i64(0)),
        [&] { return b.repeat(scan.getCombiner(), scan.getOperands().drop_front()); },
        [&] { return Values(scan.getElements()); }));
    scan.erase();
  }
}

struct Vectorize : TargetPass<impl::VectorizeBase<Vectorize>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    kernel.walk([](LoopOp loop) {
      if (loop.getParallel() && loop.getNumResults())
        foldUniformReduction(loop);
    });
    // A vector loop may run across scans, too.
    kernel.walk([](ScanStepOp step) {
      auto loop = dyn_cast<LoopOp>(step->getParentOp());
      if (!loop || !loop.getVector() || scanOf(loop) != step)
        lowerScalarForm(step);
    });
    simplify(kernel);
    int64_t largest = 0;
    kernel.walk([&](LoopOp loop) { largest = std::max(largest, elementsOf(loop)); });
    kernel.walk([&](LoopOp loop) {
      if (loop.getVector())
        vectorize(loop, CostModel::isMajor(elementsOf(loop), largest));
    });
    simplify(kernel);

    stepPointers(kernel);
    kernel.walk(lowerScalarForm);
    simplify(kernel);
  }

  void vectorize(LoopOp loop, bool isMajor) {
    CostModel cpu = costModel();
    if (cpu.scalable && !loop.getCold() &&
        loop.getUsually().value_or(loop.getExtent()) >= CostModel::kFewestQuotients)
      divideByReciprocals(loop);
    LoopShape shape(loop, cpu);
    if (!shape.isValid())
      return;
    if (remarks)
      reportSlowPaths(shape);
    if (shape.scan)
      emitScanStrips(shape, cpu, shape.chooseWidth());
    else
      emitStrips(shape, cpu, shape.chooseWidth(), isMajor);
  }
};

} // namespace
} // namespace mlir::trv
