#include "Analysis/Masks.h"
#include "Rewriting/LinearTerms.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SCHEDULENESTS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

struct Nest {
  /// Perfectly nested, outermost first.
  SmallVector<LoopOp> loops;
  /// The loop of a reduction or scan, inside them.
  LoopOp fold;
  SmallVector<Operation *> accesses;
  unsigned operations = 0;
};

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

bool onlyFeedsAddresses(Value index) {
  SetVector<Value> derived;
  derived.insert(index);
  for (unsigned next = 0; next < derived.size(); ++next)
    for (OpOperand &use : derived[next].getUses()) {
      Operation *user = use.getOwner();
      if (addressOperand(user) == &use)
        continue;
      if (!isa<arith::ArithDialect>(user->getDialect()))
        return false;
      derived.insert(user->result_begin(), user->result_end());
    }
  return true;
}

void setExtent(LoopOp loop, int64_t extent, Operation *outermost) {
  loop.getUpperMutable().assign(Builder(outermost).i64(extent));
  loop.setExtent(extent);
}

bool areContiguous(LoopOp outer, LoopOp inner, ArrayRef<Operation *> accesses) {
  if (!onlyFeedsAddresses(outer.getIndex()) || !onlyFeedsAddresses(inner.getIndex()))
    return false;
  StrideAnalysis rows(outer), columns(inner);
  return llvm::all_of(accesses, [&](Operation *access) {
    Value address = addressOperand(access)->get();
    std::optional<int64_t> step = columns.constantStride(address, StrideAnalysis::Assumed);
    return step && llvm::isInt<16>(*step) &&
           rows.constantStride(address, StrideAnalysis::Assumed) == *step * inner.getLength() &&
           hasEvenAddresses(access, columns) && hasEvenAddresses(access, rows);
  });
}

/// The addresses are linear only within the old extents, where a narrow index does not wrap. So
/// they are restated in 64 bits before the inner index goes beyond its own.
void restateAddresses(LoopOp outer, LoopOp inner, ArrayRef<Operation *> accesses) {
  LinearTerms rows(outer), columns(inner);
  for (Operation *access : accesses) {
    OpOperand *address = addressOperand(access);
    Value step = columns.stride(address->get()), base = rows.start(columns.start(address->get()));
    Builder b(access);
    address->set(b.add(base, b.mul(inner.getIndex(), step)));
  }
}

void mergeContiguousLoops(Nest &nest) {
  for (int position = nest.loops.size() - 2; position >= 0; --position) {
    LoopOp outer = nest.loops[position], inner = nest.loops[position + 1];
    if (!areContiguous(outer, inner, nest.accesses))
      continue;
    restateAddresses(outer, inner, nest.accesses);
    setExtent(inner, outer.getLength() * inner.getLength(), nest.loops.front());
    outer.getIndex().replaceAllUsesWith(outer.getLower());
    auto &body = outer.getBody()->getOperations();
    outer->getBlock()->getOperations().splice(outer->getIterator(), body, body.begin(),
                                              std::prev(body.end()));
    outer.erase();
    nest.loops.erase(nest.loops.begin() + position);
  }
}

Spacing spacingOf(Operation *access, StrideAnalysis &analysis) {
  Value address = addressOperand(access)->get();
  std::optional<int64_t> step = analysis.constantStride(address, StrideAnalysis::Estimate);
  if (step == 0 || step == accessBytes(access))
    return step == 0 ? Spacing::Same : Spacing::Adjacent;
  return analysis.isLinear(address, StrideAnalysis::Estimate) ? Spacing::Strided
                                                              : Spacing::Scattered;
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
    cost += nest.fold && !nest.fold->isAncestor(access) ? each / nest.fold.getLength() : each;
  }
  return cost + (loop == nest.fold ? cpu.reductionCost(loop.getLength()) : 0);
}

/// Swaps the roles of two loops of a perfect nest.
void interchange(LoopOp a, LoopOp b, Operation *outermost) {
  int64_t extent = a.getLength();
  setExtent(a, b.getLength(), outermost);
  setExtent(b, extent, outermost);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(a.getIndex().getUses()));
  b.getIndex().replaceAllUsesWith(a.getIndex());
  for (OpOperand *use : uses)
    use->set(b.getIndex());
}

struct ScheduleNests : TargetPass<impl::ScheduleNestsBase<ScheduleNests>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    SmallVector<LoopOp> outermost;
    getOperation().walk<WalkOrder::PreOrder>([&](LoopOp loop) {
      if (!loop.getParallel())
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
    mergeContiguousLoops(nest);
    SmallVector<LoopOp> candidates = nest.loops;
    if (nest.fold && nest.fold.getParallel())
      candidates.push_back(nest.fold);
    if (candidates.empty())
      return;

    LoopOp best;
    double lowest = CostModel::scalarCost(nest.operations, nest.accesses.size());
    for (LoopOp loop : candidates)
      if (double cost = vectorCost(loop, nest, cpu); cost <= lowest)
        best = loop, lowest = cost;
    if (!best) {
      if (remarks && !candidates.front().getCold())
        emitRemark(candidates.front().getLoc(),
                   "scalar loop: every dimension is too short or too scattered for vectors");
      return;
    }

    if (best != nest.fold) {
      int from = llvm::find(nest.loops, best) - nest.loops.begin(), to = nest.loops.size() - 1;
      if (!nest.fold && to > 0 && cpu.goesAroundRows(best.getLength()) && !wraps(best))
        --to;
      for (int step = from < to ? 1 : -1; from != to; from += step)
        interchange(nest.loops[from], nest.loops[from + step], nest.loops.front());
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
