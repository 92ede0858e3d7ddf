// For each nest of parallel loops: merges the dimensions that are contiguous in every access, marks
// the loop that is cheapest to widen, and moves it into place.
#include "Analysis/Strides.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SCHEDULENESTS
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {

/// Up to this extent, a vector loop goes around the loop over rows: the vector length is then set
/// once, and what all rows share stays in registers.
constexpr int64_t kShortRow = 256;

struct Nest {
  /// Perfectly nested, outermost first.
  SmallVector<scf::ForOp> loops;
  /// The loop of a reduction or scan, inside them.
  scf::ForOp fold;
  SmallVector<Operation *> accesses;
  unsigned operations = 0;
};

Nest surveyNest(scf::ForOp outermost) {
  Nest nest;
  outermost->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (loop && loop->hasAttr(kExtentAttr))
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

void setExtent(scf::ForOp loop, int64_t extent, Operation *outermost) {
  Builder b(outermost);
  loop.setUpperBound(b.i64(extent));
  loop->setAttr(kExtentAttr, b.getI64IntegerAttr(extent));
}

bool areContiguous(scf::ForOp outer, scf::ForOp inner, ArrayRef<Operation *> accesses) {
  if (!onlyFeedsAddresses(outer.getInductionVar()) || !onlyFeedsAddresses(inner.getInductionVar()))
    return false;
  LinearAnalysis rows(outer), columns(inner);
  return llvm::all_of(accesses, [&](Operation *access) {
    Value address = addressOperand(access)->get();
    std::optional<int64_t> step = columns.constantStride(address, LinearAnalysis::Address);
    return step && llvm::isInt<16>(*step) &&
           rows.constantStride(address, LinearAnalysis::Address) == *step * extentOf(inner);
  });
}

void mergeContiguousLoops(Nest &nest) {
  for (int position = nest.loops.size() - 2; position >= 0; --position) {
    scf::ForOp outer = nest.loops[position], inner = nest.loops[position + 1];
    if (!areContiguous(outer, inner, nest.accesses))
      continue;
    setExtent(inner, extentOf(outer) * extentOf(inner), nest.loops.front());
    outer.getInductionVar().replaceAllUsesWith(outer.getLowerBound());
    auto &body = outer.getBody()->getOperations();
    outer->getBlock()->getOperations().splice(outer->getIterator(), body, body.begin(),
                                              std::prev(body.end()));
    outer.erase();
    nest.loops.erase(nest.loops.begin() + position);
  }
}

/// Roughly the issue slots that one element takes if `loop` is widened.
double vectorCost(scf::ForOp loop, const Nest &nest, const Target &target) {
  double perRegister = target.vectorBits / 32.0;
  double lanes = std::min<double>(extentOf(loop), perRegister * 8);
  double operation = std::max(1 / perRegister, 1 / lanes);
  double cost = nest.operations * operation + 4 / lanes;
  LinearAnalysis analysis(loop);
  for (Operation *access : nest.accesses) {
    if (!loop->isAncestor(access))
      continue;
    Value stride = analysis.stride(addressOperand(access)->get(), LinearAnalysis::Estimate);
    double each = constantOf(stride) == 0                     ? 1 / lanes
                  : constantOf(stride) == accessBytes(access) ? operation
                                                              : operation * perRegister;
    // Of two equal choices, prefer scattered loads to scattered stores.
    each *= !stride ? 1.5 : isa<StoreOp>(access) ? 1.05 : 1;
    cost += nest.fold && !nest.fold->isAncestor(access) ? each / extentOf(nest.fold) : each;
  }
  return cost + (loop == nest.fold ? (lanes * operation + 10) / extentOf(loop) : 0);
}

void markContiguous(scf::ForOp loop, ArrayRef<Operation *> accesses) {
  LinearAnalysis analysis(loop);
  for (Operation *access : accesses)
    if (analysis.constantStride(addressOperand(access)->get(), LinearAnalysis::Estimate) ==
        accessBytes(access))
      access->setAttr(kAcrossAttr, UnitAttr::get(loop.getContext()));
}

/// Swaps the roles of two loops of a perfect nest.
void interchange(scf::ForOp a, scf::ForOp b, Operation *outermost) {
  int64_t extent = extentOf(a);
  setExtent(a, extentOf(b), outermost);
  setExtent(b, extent, outermost);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(a.getInductionVar().getUses()));
  b.getInductionVar().replaceAllUsesWith(a.getInductionVar());
  for (OpOperand *use : uses)
    use->set(b.getInductionVar());
}

struct ScheduleNests : impl::ScheduleNestsBase<ScheduleNests> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<scf::ForOp> outermost;
    getOperation().walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
      if (!loop->hasAttr(kParallelAttr))
        return WalkResult::advance();
      outermost.push_back(loop);
      return WalkResult::skip();
    });
    if (vectorBits)
      for (scf::ForOp loop : outermost)
        schedule(surveyNest(loop));
    simplify(getOperation());
    hoistInvariants(getOperation(), /*loads=*/true);
  }

  void schedule(Nest nest) {
    Target target{scalable, vectorBits, vectorRegisters, half};
    mergeContiguousLoops(nest);
    SmallVector<scf::ForOp> candidates = nest.loops;
    if (nest.fold && nest.fold->hasAttr(kParallelAttr))
      candidates.push_back(nest.fold);
    if (candidates.empty())
      return;

    scf::ForOp best;
    double lowest = nest.operations + 2.0 * nest.accesses.size() + 1;
    for (scf::ForOp loop : candidates)
      if (double cost = vectorCost(loop, nest, target); cost <= lowest)
        best = loop, lowest = cost;
    if (!best) {
      if (remarks && !candidates.front()->hasAttr(kColdAttr))
        emitRemark(candidates.front().getLoc(),
                   "scalar loop: every dimension is too short or too scattered for vectors");
      return;
    }

    for (scf::ForOp other : candidates)
      if (other != best)
        markContiguous(other, nest.accesses);
    if (best != nest.fold) {
      int from = llvm::find(nest.loops, best) - nest.loops.begin(), to = nest.loops.size() - 1;
      if (scalable && !nest.fold && to > 0 && extentOf(best) <= kShortRow && !wraps(best))
        --to;
      for (int step = from < to ? 1 : -1; from != to; from += step)
        interchange(nest.loops[from], nest.loops[from + step], nest.loops.front());
      best = nest.loops[to];
    }
    best->setAttr(kVectorAttr, OpBuilder(best).getI64IntegerAttr(0));
  }

  /// Where an index wraps may differ by row, so such a loop must be the inner one.
  static bool wraps(scf::ForOp loop) {
    LinearAnalysis analysis(loop);
    auto check = [&](Operation *op) {
      return analysis.isWrappingIndex(op) ? WalkResult::interrupt() : WalkResult::advance();
    };
    return loop->walk(check).wasInterrupted();
  }
};

} // namespace
} // namespace mlir::trv
