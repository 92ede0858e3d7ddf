#include "Fusion/LiveExtents.h"

#include "Fusion/Planning/Probe.h"
#include "Rewriting/Prefixes.h"
#include "Rewriting/Simplify.h"

namespace mlir::trv {
namespace {

/// Widens `sofar` to cover `more`, and says whether that changed it. Counts that differ have no
/// order, so the whole dimension covers them.
bool widen(Values &sofar, ArrayRef<Value> more) {
  if (sofar.empty() || more.empty()) {
    llvm::append_range(sofar, more);
    return !more.empty();
  }
  bool changed = false;
  for (auto [count, other] : llvm::zip_equal(sofar, more))
    if (count && !(other && isSameScalar(count, other))) {
      count = nullptr;
      changed = true;
    }
  return changed;
}

/// The mask under which all effects of `op` lie, if it has no result: a store's, or an atomic's.
Value maskOfEffects(linalg::GenericOp op) {
  auto effects = llvm::make_filter_range(op.getBody()->without_terminator(),
                                         [](Operation &inner) { return !isPureScalar(&inner); });
  if (op.getNumResults() || !llvm::hasSingleElement(effects))
    return nullptr;
  if (auto store = dyn_cast<StoreOp>(*effects.begin()))
    return store.getMask();
  auto branch = dyn_cast<scf::IfOp>(*effects.begin());
  bool isOneSided =
      branch && (!branch.elseBlock() || branch.elseBlock()->without_terminator().empty());
  return isOneSided ? branch.getCondition() : nullptr;
}

} // namespace

LiveExtents::LiveExtents(func::FuncOp kernel, const FusionPlan &plan, Evaluator &evaluator)
    : plan(plan), evaluator(evaluator), dominance(kernel) {
  SmallVector<Operation *> roots = llvm::filter_to_vector(
      llvm::reverse(plan.operations), [&](Operation *op) { return plan.roots.contains(op); });
  bool isAnyMasked = false;
  for (Operation *root : roots) {
    masks[root] = masksOf(root);
    isAnyMasked |= llvm::any_of(masks[root], [](Value count) { return count; });
  }
  if (!isAnyMasked)
    return;

  auto settle = [&] {
    do {
      changed = false;
      for (Operation *root : roots)
        propagate(root);
    } while (changed);
  };
  settle();
  // A nest that nothing wants still runs, and needs what it reads.
  for (Operation *root : roots)
    if (nests[root].empty())
      masks[root].resize(iterationSpace(root).size());
  settle();
}

/// What a root wants of itself: nothing if it only computes blocks.
LiveExtents::Demand LiveExtents::masksOf(Operation *root) {
  Demand counts(iterationSpace(root).size());
  auto generic = dyn_cast<linalg::GenericOp>(root);
  Value mask = generic ? maskOfEffects(generic) : nullptr;
  if (!mask) {
    bool onlyReads = generic && isa_and_nonnull<LoadOp>(soleAccess(generic));
    bool onlyComputes = onlyReads || isPureScalar(root) || isa<CommitOp, ViewOp>(root);
    return onlyComputes && !isa<HistogramOp>(root) ? Demand() : counts;
  }

  Probe probe(generic, nullptr, mask, evaluator);
  if (!probe.mask)
    return counts;
  for (auto [loop, dimension] : llvm::zip_equal(probe.nest, probe.dimensions)) {
    LinearTerms terms(loop);
    Value &count = counts[dimension];
    for (Value condition : conjunctsOf(probe.mask)) {
      std::optional<Prefix> prefix =
          terms.varies(condition) ? prefixOf(condition, terms) : std::nullopt;
      if (!prefix || constantOf(prefix->limit) == loop.getLength() ||
          !hoistValue(prefix->limit, probe.nest.front()))
        continue;
      count =
          count ? Builder(probe.nest.front()).minimum(count, prefix->limit, false) : prefix->limit;
    }
  }
  return counts;
}

LiveExtents::Demand LiveExtents::demandOn(Value block) const {
  Demand demand = demands.lookup(block);
  if (Value buffer = plan.destinations.lookup(block))
    widen(demand, demands.lookup(buffer));
  return demand;
}

LiveExtents::Demand LiveExtents::throughRider(Operation *root, Rider rider) const {
  Demand wanted = demandOn(rider.block);
  if (wanted.empty())
    return wanted;
  // A rider has as many elements as its nest, so a plain index runs over all of its dimension.
  Demand demand(iterationSpace(root).size());
  for (auto [index, count] : llvm::zip_equal(rider.indices.getResults(), wanted))
    if (auto dim = dyn_cast<AffineDimExpr>(index))
      demand[dim.getPosition()] = count;
  return demand;
}

LiveExtents::Demand LiveExtents::demandOnNest(Operation *root) const {
  Demand demand = masks.lookup(root);
  std::optional<Fold> fold = asFold(root);
  auto scan = dyn_cast<ScanOp>(root);
  for (Value result : isa<HistogramOp>(root) ? ValueRange() : ValueRange(root->getResults())) {
    Demand wanted = demandOn(result);
    if (fold && !scan && (!wanted.empty() || shapeOf(result).empty()))
      wanted.insert(wanted.begin() + fold->axis, nullptr);
    if (scan && scan.getReverse() && !wanted.empty())
      wanted[fold->axis] = nullptr;
    widen(demand, wanted);
  }
  for (CommitOp commit : plan.commits.lookup(root))
    widen(demand, demands.lookup(commit.getBuffer()));
  for (Rider rider : plan.riders.lookup(root))
    widen(demand, throughRider(root, rider));

  for (Value &count : demand)
    if (count && !canBuildAt(count, root))
      count = nullptr;
  if (!demand.empty() && fold && !scan)
    demand[fold->axis] = nullptr;
  if (!demand.empty() && isContraction(root) && demand.size() == 3)
    demand.front() = nullptr;
  return demand;
}

void LiveExtents::want(Value block, const Demand &demand) {
  auto view = block.getDefiningOp<ViewOp>();
  if (!view || plan.roots.contains(view)) {
    changed |= widen(demands[block], demand);
    return;
  }
  wantCarried(view, demand);
}

void LiveExtents::wantCarried(ViewOp view, Demand demand) {
  for (Operation *user : view.getBuffer().getUsers()) {
    auto commit = dyn_cast<CommitOp>(user);
    if (!commit)
      continue;
    if (shapeOf(commit.getBlock()) != shapeOf(view))
      demand.assign(shapeOf(commit.getBlock()).size(), nullptr);
    // A count holds from a write to a read only if it is the same throughout the buffer's life. So
    // it must be known at every write, of which one lies in front of any loop that carries the
    // block.
    for (Value &count : demand)
      if (count && !canBuildAt(count, commit))
        count = nullptr;
  }
  changed |= widen(demands[view.getBuffer()], demand);
}

void LiveExtents::propagate(Operation *root) {
  changed |= widen(nests[root], demandOnNest(root));
  Demand nest = nests[root];
  Shape space = iterationSpace(root);
  if (nest.empty() && !space.empty())
    return;
  if (auto view = dyn_cast<ViewOp>(root))
    wantCarried(view, nest);
  for (const Read &read : plan.reads.lookup(root)) {
    Demand counts = nest;
    if (read.how == Wanted::InLhs)
      counts.back() = nullptr;
    else if (read.how == Wanted::InRhs)
      counts[counts.size() - 2] = nullptr;
    Demand wanted(shapeOf(read.block).size());
    for (auto [axis, count] : llvm::enumerate(wanted)) {
      auto dim = read.indices ? dyn_cast<AffineDimExpr>(read.indices.getResult(axis)) : nullptr;
      if (dim && space[dim.getPosition()] == shapeOf(read.block)[axis])
        count = counts[dim.getPosition()];
    }
    want(read.block, wanted);
  }
}

bool LiveExtents::canBuildAt(Value count, Operation *op) const {
  SetVector<Value> needed;
  needed.insert(count);
  for (size_t next = 0; next < needed.size(); ++next) {
    if (dominance.properlyDominates(needed[next], op))
      continue;
    Operation *step = needed[next].getDefiningOp();
    if (!step || !isa<arith::ArithDialect>(step->getDialect()) || step->getNumResults() != 1 ||
        needed.size() > CostModel::kDeepestIndex)
      return false;
    needed.insert(step->operand_begin(), step->operand_end());
  }
  return true;
}

Value LiveExtents::buildAt(Value count, Operation *op, IRMapping &built) const {
  if (!count || dominance.properlyDominates(count, op))
    return count;
  if (!built.contains(count)) {
    for (Value operand : count.getDefiningOp()->getOperands())
      buildAt(operand, op, built);
    OpBuilder(op).clone(*count.getDefiningOp(), built);
  }
  return built.lookup(count);
}

Values LiveExtents::countsOf(Operation *root) {
  IRMapping built;
  Values counts = nests.lookup(root);
  counts.resize(iterationSpace(root).size());
  for (Value &count : counts)
    count = buildAt(count, root, built);
  return counts;
}

Values LiveExtents::countsOf(Operation *root, Rider rider) {
  IRMapping built;
  Values counts = throughRider(root, rider), own = nests.lookup(root);
  for (auto [count, ofNest] : llvm::zip(counts, own))
    count = count && !ofNest && canBuildAt(count, root) ? buildAt(count, root, built) : nullptr;
  return counts;
}

} // namespace mlir::trv
