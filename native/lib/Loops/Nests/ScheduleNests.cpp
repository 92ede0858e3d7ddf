#include "Analysis/Strides.h"
#include "Loops/Nests/Scheduling.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SCHEDULENESTS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

Nest surveyNest(LoopOp outermost) {
  Nest nest;
  outermost->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto loop = dyn_cast<LoopOp>(op);
    if (loop)
      loop.getNumResults() ? void(nest.fold = loop) : nest.loops.push_back(loop);
    else if (addressOperand(op))
      nest.accesses.push_back(op);
    else if (op->getNumResults() == 1 && !op->getResult(0).getType().isInteger(64))
      ++nest.operations;
  });
  return nest;
}

/// Of one element, if `loop` is widened.
double vectorCost(LoopOp loop, Nest &nest, const CostModel &cpu) {
  double cost = cpu.arithmeticCost(nest.operations, loop.getLength());
  StrideAnalysis analysis(loop);
  for (Operation *access : nest.accesses) {
    if (!loop->isAncestor(access))
      continue;
    double each =
        cpu.accessCost(spacingOf(access, analysis), isa<StoreOp>(access), loop.getLength());
    // What short rows share is loaded once for all: see `reduceRowsInTurn`.
    if (loop == nest.fold && !nest.loops.empty() && cpu.scalable &&
        cpu.partsOfRow(loop.getLength(), 8 * accessBytes(access)) &&
        !StrideAnalysis(nest.loops.back()).varies(addressOperand(access)->get()))
      each /= double(nest.loops.back().getLength());
    cost += nest.fold && !nest.fold->isAncestor(access) ? each / nest.fold.getLength() : each;
  }
  if (loop != nest.fold)
    return cost;
  ScanStepOp scan = scanOf(loop);
  return cost +
         (scan ? cpu.scanCost(scan.getBody()->getOperations().size() - 1, scan.getNumResults())
               : cpu.reductionCost(loop.getLength()));
}

/// Swaps the roles of two loops of a perfect nest.
void interchange(LoopOp a, LoopOp b) {
  int64_t extent = a.getLength();
  Value upper = a.getUpper();
  a.setExtent(b.getLength());
  a.getUpperMutable().assign(b.getUpper());
  b.setExtent(extent);
  b.getUpperMutable().assign(upper);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(a.getIndex().getUses()));
  b.getIndex().replaceAllUsesWith(a.getIndex());
  for (OpOperand *use : uses)
    use->set(b.getIndex());
}

/// Whether `loop` is a scan whose every operation has a vector form.
bool canScan(LoopOp loop) {
  auto check = [](Operation *op) {
    if (isa<RepairOp>(op))
      return WalkResult::skip();
    bool widens = hasVectorForm(op) || op->hasTrait<OpTrait::IsTerminator>();
    return widens ? WalkResult::advance() : WalkResult::interrupt();
  };
  return scanOf(loop) && loop.isIndependent() && loop.getLength() >= CostModel::kShortestScan &&
         !loop.getBody()->walk<WalkOrder::PreOrder>(check).wasInterrupted();
}

struct ScheduleNests : TargetPass<impl::ScheduleNestsBase<ScheduleNests>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    SmallVector<LoopOp> outermost;
    getOperation().walk<WalkOrder::PreOrder>([&](LoopOp loop) {
      if (loop.getVector())
        return WalkResult::skip();
      if (!loop.getParallel() && !canScan(loop))
        return WalkResult::advance();
      outermost.push_back(loop);
      return WalkResult::skip();
    });
    if (vectorBits)
      for (LoopOp loop : outermost)
        schedule(surveyNest(loop));
    simplify(getOperation());
    hoistInvariants(getOperation(), /*loads=*/true);
  }

  void schedule(Nest nest) {
    CostModel cpu = costModel();
    mergeContiguousLoops(nest, cpu);
    SmallVector<LoopOp> candidates = nest.loops;
    if (nest.fold && (nest.fold.getParallel() || canScan(nest.fold)))
      candidates.push_back(nest.fold);
    if (candidates.empty())
      return;

    LoopOp best;
    double lowest = cpu.scalarCost(nest.operations, nest.accesses.size());
    for (LoopOp loop : candidates)
      if (double cost = vectorCost(loop, nest, cpu); cost <= lowest)
        best = loop, lowest = cost;
    if (!best) {
      if (remarks && !candidates.front().getCold())
        emitRemark(candidates.front().getLoc(),
                   "scalar loop: every dimension is too short or too scattered for vectors");
      return;
    }

    if (best == nest.fold && !wraps(best))
      if (FailureOr<LoopOp> clearing = reduceRowsInTurn(nest, cpu); succeeded(clearing))
        return schedule(surveyNest(*clearing));
    if (best != nest.fold) {
      int from = llvm::find(nest.loops, best) - nest.loops.begin(), to = nest.loops.size() - 1;
      if (!nest.fold && to > 0 && cpu.goesAroundRows(best.getLength()) && !wraps(best))
        --to;
      for (int step = from < to ? 1 : -1; from != to; from += step)
        interchange(nest.loops[from], nest.loops[from + step]);
      best = nest.loops[to];
    }
    best.setVector(true);
  }

  /// Where an index wraps may differ by row, so such a loop must be the inner one.
  static bool wraps(LoopOp loop) {
    StrideAnalysis analysis(loop);
    auto check = [&](Operation *op) {
      return analysis.isWrappingIndex(op) ? WalkResult::interrupt() : WalkResult::advance();
    };
    return loop->walk(check).wasInterrupted();
  }
};

} // namespace
} // namespace mlir::trv
