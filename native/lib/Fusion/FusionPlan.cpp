// Decides, from the last operation to the first, where each block is computed. By the time a block
// is reached, all the nests that want its elements are known, and so are the writes on the way.
#include "Fusion/FusionPlan.h"

#include "Analysis/IndexMaps.h"
#include "Fusion/BlockCosts.h"

namespace mlir::trv {
namespace {

enum class Wanted : uint8_t {
  /// The element at some indices of the nest's.
  Element,
  /// All of it, many times over, as a dot wants its factors: in memory, unless it is free.
  Repeatedly,
  /// Elements that data choose, so in memory even if it is free.
  Gathered,
};

/// A nest that wants a block's elements.
struct Use {
  Operation *root;
  /// Null unless it wants an `Element`.
  AffineMap indices;
  Wanted how = Wanted::Element;
};

/// Whether a load may not pass `op`: a store, an atomic or a volatile access.
bool ordersMemory(Operation *op) {
  auto check = [](Operation *inner) {
    auto load = dyn_cast<LoadOp>(inner);
    bool orders = load ? load.getIsVolatile()
                       : !inner->getNumRegions() && !isPureScalar(inner) &&
                             !isa<LLVM::CallOp, BufferOp, ViewOp, CommitOp>(inner);
    return orders ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(check).wasInterrupted();
}

class Planner {
public:
  Planner(const Evaluator &evaluator, const Footprints &footprints)
      : evaluator(evaluator), footprints(footprints) {}

  FusionPlan run(func::FuncOp kernel, const CostModel &cpu) {
    unsigned counter = 0;
    survey(kernel.getBody().front(), counter);
    costs = std::make_unique<BlockCosts>(plan.operations, evaluator, footprints, cpu);
    for (Operation *op : llvm::reverse(plan.operations))
      decide(op);
    return std::move(plan);
  }

private:
  void survey(Block &block, unsigned &counter);

  void decide(Operation *op);
  void decideBlock(Operation *op);
  bool hasRoom(Operation *op, ArrayRef<Use> wanted);
  bool worthRecomputing(Value block, ArrayRef<Use> wanted);
  bool canDefer(Operation *op, ArrayRef<Use> wanted);
  bool guardLoad(linalg::GenericOp load, ArrayRef<Operation *> stores, ArrayRef<Use> wanted);
  std::optional<Use> findHost(Value block, ArrayRef<Use> wanted);
  CommitOp adoptableCommit(Value block);
  void makeRoot(Operation *op);
  void addUse(Value block, Use use);
  void computeIn(Operation *op, Use use);

  /// The positions in program order that can run after `op` and before or during one of the uses.
  struct Stretch {
    unsigned after, last;
    bool contains(unsigned position) const { return after < position && position <= last; }
  };
  Stretch stretch(Operation *op, ArrayRef<Use> wanted);
  unsigned positionOf(Operation *op) const { return spans.lookup(op).first; }
  bool visitsInOrder(Value block, Use use);
  bool endsElementwise(Value block, Operation *write, ArrayRef<Use> wanted);

  const Evaluator &evaluator;
  const Footprints &footprints;
  std::unique_ptr<BlockCosts> costs;
  FusionPlan plan;
  /// The positions in program order of an operation and of the last one inside it.
  DenseMap<Operation *, std::pair<unsigned, unsigned>> spans;
  /// In program order.
  SmallVector<Operation *> globalWrites;
  DenseMap<Value, SmallVector<Operation *>> bufferWrites;
  DenseMap<Value, SmallVector<Use>> uses;
  DenseSet<std::tuple<Value, Operation *, AffineMap, unsigned>> knownUses;
  /// Of each root, with all that it computes so far.
  DenseMap<Operation *, unsigned> sizes;
};

void Planner::survey(Block &block, unsigned &counter) {
  for (Operation &op : block) {
    unsigned position = ++counter;
    if (isa<scf::SCFDialect>(op.getDialect())) {
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          survey(nested, counter);
    } else {
      if (ordersMemory(&op))
        globalWrites.push_back(&op);
      if (auto commit = dyn_cast<CommitOp>(op))
        bufferWrites[commit.getBuffer()].push_back(commit);
      if (isa<StoreOp>(op) || llvm::any_of(op.getOperandTypes(), isBlock) ||
          llvm::any_of(op.getResultTypes(), isBlock))
        plan.operations.push_back(&op);
    }
    spans[&op] = {position, counter};
  }
}

void Planner::addUse(Value block, Use use) {
  if (knownUses.insert({block, use.root, use.indices, unsigned(use.how)}).second)
    uses[block].push_back(use);
}

/// Notes that the use's nest runs `op`, and so wants its operands.
void Planner::computeIn(Operation *op, Use use) {
  sizes[use.root] += BlockCosts::sizeOf(op);
  Shape extents = iterationSpace(use.root);
  op->walk([&](tensor::ExtractOp gather) {
    addUse(gather.getTensor(), {use.root, {}, Wanted::Gathered});
  });
  if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    for (OpOperand *input : generic.getDpsInputOperands())
      if (!generic.getMatchingBlockArgument(input).use_empty())
        addUse(input->get(), {use.root, composeIndices(generic.getMatchingIndexingMap(input),
                                                       use.indices, extents)});
  } else if (isContraction(op)) {
    for (Value factor : op->getOperands().take_front(2))
      addUse(factor, {op, {}, Wanted::Repeatedly});
    addUse(op->getOperand(2), use);
  } else if (std::optional<Fold> fold = asFold(op)) {
    for (Value input : fold->inputs)
      addUse(input, use);
  } else if (isa<CommitOp, HistogramOp>(op)) {
    addUse(op->getOperand(0), use);
  }
}

/// The commit that becomes needless if `block` is computed straight into its buffer.
CommitOp Planner::adoptableCommit(Value block) {
  if (blockType(block).getNumElements() == 1 || block.getDefiningOp<ViewOp>())
    return nullptr;
  for (Operation *user : block.getUsers()) {
    auto commit = dyn_cast<CommitOp>(user);
    if (!commit || commit->getBlock() != block.getParentBlock())
      continue;
    // A commit beside its buffer feeds a loop, which then overwrites it.
    bool entersLoop = commit.getBuffer().getParentBlock() == commit->getBlock();
    if (!entersLoop || block.hasOneUse())
      return commit;
  }
  return nullptr;
}

void Planner::makeRoot(Operation *op) {
  plan.roots.insert(op);
  if (costs->isSerial(op))
    plan.serial.insert(op);
  for (Value block : op->getResults()) {
    CommitOp commit = isBlock(block.getType()) ? adoptableCommit(block) : nullptr;
    if (!commit)
      continue;
    plan.destinations[block] = commit.getBuffer();
    plan.roots.erase(commit);
    *llvm::find(bufferWrites[commit.getBuffer()], commit) = op;
  }
  computeIn(op, {op, ownIndices(op->getContext(), iterationSpace(op))});
}

Planner::Stretch Planner::stretch(Operation *op, ArrayRef<Use> wanted) {
  unsigned last = 0;
  for (Use use : wanted)
    for (Operation *outer = use.root; !outer->isAncestor(op); outer = outer->getParentOp())
      if (!isa<scf::IfOp>(outer))
        last = std::max(last, spans.lookup(outer).second);
  return {positionOf(op), last};
}

/// Whether the use's nest takes every element once, in the order in which it counts its own.
bool Planner::visitsInOrder(Value block, Use use) {
  Shape extents = iterationSpace(use.root);
  RankedTensorType type = blockType(block);
  return use.indices && ShapedType::getNumElements(extents) == type.getNumElements() &&
         flatIndex(use.indices, type.getShape()) ==
             flatIndex(ownIndices(block.getContext(), extents), extents);
}

bool Planner::endsElementwise(Value block, Operation *write, ArrayRef<Use> wanted) {
  return !asFold(write) && !isa<HistogramOp>(write) && llvm::all_of(wanted, [&](Use use) {
    if (use.root == write)
      return visitsInOrder(block, use);
    return !stretch(block.getDefiningOp(), use).contains(positionOf(write));
  });
}

bool Planner::guardLoad(linalg::GenericOp load, ArrayRef<Operation *> stores,
                        ArrayRef<Use> wanted) {
  auto isGuardable = [&](Operation *store) {
    return store->getBlock() == load->getBlock() && !store->getNumResults() &&
           footprints.contains(store);
  };
  auto isFree = [&](Value input) { return evaluator.isFree(input); };
  if (stores.size() > CostModel::kMostGuards || !llvm::all_of(load.getInputs(), isFree) ||
      !footprints.contains(load) ||
      !load.getBody()->getTerminator()->getOperand(0).getDefiningOp<LoadOp>() ||
      !llvm::all_of(stores, isGuardable))
    return false;
  for (Operation *store : stores) {
    bool elementwise = iterationSpace(store) == iterationSpace(load) &&
                       endsElementwise(load.getResult(0), store, wanted);
    plan.guards[store].push_back(
        {load, footprints.lookup(load), footprints.lookup(store), elementwise});
  }
  return true;
}

/// Whether memory still holds, at every use, what `op` would read where it stands.
bool Planner::canDefer(Operation *op, ArrayRef<Use> wanted) {
  if (isPureScalar(op))
    return true;
  Stretch crossed = stretch(op, wanted);
  if (auto view = dyn_cast<ViewOp>(op))
    return llvm::all_of(bufferWrites[view.getBuffer()], [&](Operation *write) {
      return !crossed.contains(positionOf(write)) ||
             (write->getBlock() == op->getBlock() && endsElementwise(view, write, wanted));
    });
  auto past = [&](unsigned position) {
    return llvm::partition_point(globalWrites,
                                 [&](Operation *write) { return positionOf(write) <= position; });
  };
  ArrayRef<Operation *> stores(past(crossed.after), past(std::max(crossed.after, crossed.last)));
  return stores.empty() || guardLoad(cast<linalg::GenericOp>(op), stores, wanted);
}

bool Planner::hasRoom(Operation *op, ArrayRef<Use> wanted) {
  unsigned size = BlockCosts::sizeOf(op);
  return llvm::all_of(
      wanted, [&](Use use) { return sizes.lookup(use.root) + size <= CostModel::kLargestNest; });
}

bool Planner::worthRecomputing(Value block, ArrayRef<Use> wanted) {
  Operation *op = block.getDefiningOp();
  // The halves of a split are two uses, but compute each element once.
  int64_t computed = 0;
  for (Use use : wanted)
    computed += ShapedType::getNumElements(iterationSpace(use.root));
  bool once =
      wanted.size() == 1 || (wanted.size() == 2 && computed <= blockType(block).getNumElements());
  unsigned budget = once ? BlockCosts::kCeiling : CostModel::kWorthRecomputing;
  for (Use use : wanted) {
    if (!use.indices || plan.serial.contains(use.root))
      return false;
    // A dot holds a copy of its first value for each row of the tile, and has no registers to
    // spare.
    if (isContraction(use.root))
      budget = std::min(budget, CostModel::kWorthRecomputingInDot);
    bool repeated =
        ShapedType::getNumElements(iterationSpace(use.root)) > blockType(block).getNumElements();
    for (Operation *outer = use.root; !outer->isAncestor(op); outer = outer->getParentOp())
      repeated |= isa<scf::ForOp, scf::WhileOp>(outer);
    if (repeated)
      budget = std::min(budget, CostModel::kWorthBroadcasting);
  }
  // Only renaming the indices costs nothing, and leaves the choice to the block behind.
  auto generic = cast<linalg::GenericOp>(op);
  return costs->costOf(block) <= budget || generic.getBody()->without_terminator().empty();
}

std::optional<Use> Planner::findHost(Value block, ArrayRef<Use> wanted) {
  Use first = *llvm::min_element(
      wanted, [&](Use a, Use b) { return positionOf(a.root) < positionOf(b.root); });
  Operation *root = first.root;
  bool usedOnce = llvm::count_if(wanted, [&](Use use) { return use.root == root; }) == 1;
  if (usedOnce && root->getBlock() == block.getParentBlock() && !isContraction(root) &&
      !isa<CommitOp>(root) && !plan.serial.contains(root) && !adoptableCommit(block) &&
      visitsInOrder(block, first))
    return first;
  return std::nullopt;
}

/// For a block that could be computed elsewhere: a fill, a view, a load or a pure generic.
void Planner::decideBlock(Operation *op) {
  Value block = op->getResult(0);
  SmallVector<Use> wanted = std::move(uses[block]);
  if (wanted.empty())
    return;
  bool gathered = llvm::any_of(wanted, [](Use use) { return use.how == Wanted::Gathered; });
  if (evaluator.isFree(block)) {
    if (gathered)
      plan.roots.insert(op);
    return;
  }
  if (gathered || blockType(block).getNumElements() == 1 || costs->isSerial(op))
    return makeRoot(op);
  if (isa<ViewOp>(op))
    return canDefer(op, wanted) ? void() : makeRoot(op);

  if (worthRecomputing(block, wanted) && hasRoom(op, wanted)) {
    if (!canDefer(op, wanted))
      return makeRoot(op);
    for (Use use : wanted)
      computeIn(op, use);
  } else if (std::optional<Use> host = findHost(block, wanted);
             host && hasRoom(op, *host) && canDefer(op, *host)) {
    plan.riders[host->root].push_back({block, host->indices});
    computeIn(op, *host);
  } else {
    makeRoot(op);
  }
}

void Planner::decide(Operation *op) {
  if (isa<tensor::EmptyOp, StoreOp>(op))
    return;
  auto generic = dyn_cast<linalg::GenericOp>(op);
  bool movable = generic && op->getNumResults() == 1 &&
                 (isPureScalar(op) || isa_and_nonnull<LoadOp>(soleAccess(generic)));
  if (movable || isa<linalg::FillOp, ViewOp>(op))
    decideBlock(op);
  else
    makeRoot(op);
}

} // namespace

FusionPlan planFusion(func::FuncOp kernel, const Evaluator &evaluator, const Footprints &footprints,
                      const CostModel &cpu) {
  return Planner(evaluator, footprints).run(kernel, cpu);
}

} // namespace mlir::trv
