// Decides, from the last operation to the first, where each block is computed. By the time a block
// is reached, all the nests that want its elements are known, and so are the writes on the way.
#include "Fusion/Planning/FusionPlan.h"

#include "Analysis/IndexMaps.h"
#include "Fusion/Planning/BlockCosts.h"

namespace mlir::trv {
namespace {

/// A nest that wants a block's elements.
struct Use {
  Operation *root;
  /// Null for gathered elements.
  AffineMap indices;
  Wanted how = Wanted::Element;

  bool isFactor() const { return how == Wanted::InLhs || how == Wanted::InRhs; }
  /// Of the dimensions of `indices`.
  Shape extents() const {
    return isFactor() ? Shape(shapeOf(root->getOperand(how == Wanted::InRhs)))
                      : iterationSpace(root);
  }
};

/// Whether a load may not pass `op`: a store, an atomic or a volatile access.
bool ordersMemory(Operation *op) {
  auto check = [](Operation *inner) {
    auto load = dyn_cast<LoadOp>(inner);
    bool orders = load ? load.getIsVolatile()
                       : !onlyHoldsCode(inner) && !isPureScalar(inner) &&
                             !isa<LLVM::CallOp, BufferOp, ViewOp, CommitOp>(inner);
    return orders ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(check).wasInterrupted();
}

bool isAddressOf(Value block, Operation *store) {
  auto generic = dyn_cast<linalg::GenericOp>(store);
  Operation *access = generic ? soleAccess(generic) : nullptr;
  auto address = access ? dyn_cast<BlockArgument>(addressOperand(access)->get()) : nullptr;
  return address && address.getOwner() == generic.getBody() &&
         generic.getMatchingOpOperand(address)->get() == block;
}

class Planner {
public:
  Planner(const Evaluator &evaluator, const Footprints &footprints, const CostModel &cpu)
      : evaluator(evaluator), footprints(footprints), cpu(cpu) {}

  FusionPlan run(func::FuncOp kernel) {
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
  void adoptCommit(Value block, Operation *writer);
  void joinCommits(CommitOp commit);
  void makeRoot(Operation *op);
  void noteReads(Value block, ArrayRef<Use> wanted);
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
  const CostModel &cpu;
  std::unique_ptr<BlockCosts> costs;
  FusionPlan plan;
  /// The positions in program order of an operation and of the last one inside it.
  DenseMap<Operation *, std::pair<unsigned, unsigned>> spans;
  /// In program order.
  SmallVector<Operation *> globalWrites;
  DenseMap<Value, SmallVector<CommitOp>> bufferWrites;
  /// The nest that does the work of each commit. A `whole` write may come at any time in its nest.
  struct Writer {
    Operation *root;
    bool whole;
  };
  DenseMap<Operation *, Writer> writers;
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
      if (auto commit = dyn_cast<CommitOp>(op)) {
        bufferWrites[commit.getBuffer()].push_back(commit);
        writers[commit] = {commit, false};
      }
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
  Shape extents = use.extents();
  op->walk([&](tensor::ExtractOp gather) {
    addUse(gather.getTensor(), {use.root, {}, Wanted::Gathered});
  });
  if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    for (OpOperand *input : generic.getDpsInputOperands())
      if (!generic.getMatchingBlockArgument(input).use_empty())
        addUse(input->get(),
               {use.root,
                composeIndices(generic.getMatchingIndexingMap(input), use.indices, extents),
                use.how});
  } else if (isContraction(op)) {
    for (auto [factor, how] :
         llvm::zip(op->getOperands(), std::array{Wanted::InLhs, Wanted::InRhs}))
      addUse(factor, {op, ownIndices(op->getContext(), shapeOf(factor)), how});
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

/// Lets the nest of `writer` compute `block` straight into the buffer that carries it, if any does.
void Planner::adoptCommit(Value block, Operation *writer) {
  CommitOp commit = isBlock(block.getType()) ? adoptableCommit(block) : nullptr;
  if (!commit)
    return;
  plan.destinations[block] = commit.getBuffer();
  Operation *nest = writers.lookup(commit).root;
  llvm::erase(plan.commits[nest], commit);
  if (plan.commits[nest].empty())
    plan.roots.erase(nest);
  bool isOwn = block.getDefiningOp() == writer;
  writers[commit] = {writer, isOwn && (asFold(writer) || isa<HistogramOp>(writer))};
}

/// Neighbouring commits of one shape share a nest, and so what they read and compute.
void Planner::joinCommits(CommitOp commit) {
  Operation *nest = commit;
  for (auto next = dyn_cast<CommitOp>(commit->getNextNode()); next && nest == commit;
       next = dyn_cast<CommitOp>(next->getNextNode()))
    if (Operation *other = writers.lookup(next).root;
        iterationSpace(next) == iterationSpace(commit) &&
        plan.commits[other].size() < CostModel::kMostJoinedCommits)
      nest = other;
  plan.roots.insert(nest);
  plan.commits[nest].push_back(commit);
  writers[commit] = {nest, false};
  computeIn(commit, {nest, ownIndices(commit.getContext(), iterationSpace(commit))});
}

void Planner::makeRoot(Operation *op) {
  plan.roots.insert(op);
  if (costs->isSerial(op))
    plan.serial.insert(op);
  for (Value block : op->getResults())
    adoptCommit(block, op);
  computeIn(op, {op, ownIndices(op->getContext(), iterationSpace(op))});
}

void Planner::noteReads(Value block, ArrayRef<Use> wanted) {
  for (Use use : wanted)
    plan.reads[use.root].push_back({block, use.indices, use.how});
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
  return use.how == Wanted::Element &&
         ShapedType::getNumElements(extents) == type.getNumElements() &&
         flatIndex(use.indices, type.getShape()) ==
             flatIndex(ownIndices(block.getContext(), extents), extents);
}

bool Planner::endsElementwise(Value block, Operation *write, ArrayRef<Use> wanted) {
  return llvm::all_of(wanted, [&](Use use) {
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
    return llvm::all_of(bufferWrites[view.getBuffer()], [&](CommitOp commit) {
      auto [write, whole] = writers.lookup(commit);
      return !crossed.contains(positionOf(write)) ||
             (write->getBlock() == op->getBlock() && !whole &&
              endsElementwise(view, write, wanted));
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
    computed += ShapedType::getNumElements(use.extents());
  bool once =
      wanted.size() == 1 || (wanted.size() == 2 && computed <= blockType(block).getNumElements());
  unsigned budget = once ? BlockCosts::kCeiling : cpu.costOfKeeping();
  for (Use use : wanted) {
    if (!use.indices || (plan.serial.contains(use.root) && !costs->isSpread(block)))
      return false;
    // A dot holds a copy of its first value for each row of the tile, and has no registers to
    // spare.
    if (isContraction(use.root) && !use.isFactor())
      budget = std::min(budget, CostModel::kWorthRecomputingInDot);
    bool looped = false;
    for (Operation *outer = use.root; !outer->isAncestor(op); outer = outer->getParentOp())
      looped |= isa<scf::ForOp, scf::WhileOp>(outer);
    // A factor is packed wherever it is computed, so that is best done once.
    if (looped && use.isFactor() && iterationSpace(op) == use.extents())
      return false;
    if (looped || ShapedType::getNumElements(use.extents()) > blockType(block).getNumElements())
      budget = std::min(budget, CostModel::kWorthBroadcasting);
  }
  // These cost next to nothing, and leave the choice to the block behind.
  if (BlockCosts::onlyRenames(op) || (BlockCosts::combinesPairs(op) && wanted.size() <= 2 &&
                                      computed <= 2 * blockType(block).getNumElements()))
    return true;
  // A loaded row that all rows share.
  Use first = wanted.front();
  if (BlockCosts::onlyWidens(op) && wanted.size() == 1 && !isContraction(first.root) &&
      computed > blockType(block).getNumElements() &&
      first.indices.isFunctionOfDim(first.indices.getNumDims() - 1) &&
      costs->costOf(block) <= cpu.costOfKeeping())
    return true;
  // Loads that may not pass into a store would each be kept. It is cheaper to keep what is stored.
  Operation *store = wanted.front().root;
  if (costs->readsUnguarded(block) && !store->getNumResults() && !isa<CommitOp>(store) &&
      llvm::is_contained(store->getOperands(), block) && !isAddressOf(block, store))
    return false;
  return costs->costOf(block) <= budget;
}

std::optional<Use> Planner::findHost(Value block, ArrayRef<Use> wanted) {
  Use first = *llvm::min_element(
      wanted, [&](Use a, Use b) { return positionOf(a.root) < positionOf(b.root); });
  Operation *root = first.root;
  bool usedOnce = llvm::count_if(wanted, [&](Use use) { return use.root == root; }) == 1;
  if (usedOnce && root->getBlock() == block.getParentBlock() && !isContraction(root) &&
      !isa<CommitOp>(root) && !plan.serial.contains(root) && visitsInOrder(block, first) &&
      (!adoptableCommit(block) || asFold(root)) &&
      !(costs->readsUnguarded(block) && ordersMemory(root)))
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
  bool isPinned = gathered || blockType(block).getNumElements() == 1 || costs->isSerial(op);
  bool isCheap =
      !isPinned && !isa<ViewOp>(op) && worthRecomputing(block, wanted) && hasRoom(op, wanted);
  if (isCheap && canDefer(op, wanted)) {
    for (Use use : wanted)
      computeIn(op, use);
    return;
  }

  std::optional<Use> host;
  if (!isPinned && !isCheap && !isa<ViewOp>(op))
    host = findHost(block, wanted);
  if (host && hasRoom(op, *host) && canDefer(op, *host)) {
    plan.riders[host->root].push_back({block, host->indices});
    adoptCommit(block, host->root);
    computeIn(op, *host);
    llvm::erase_if(wanted, [&](Use use) { return use.root == host->root; });
  } else if (isPinned || !isa<ViewOp>(op) || !canDefer(op, wanted)) {
    makeRoot(op);
  }
  noteReads(block, wanted);
}

void Planner::decide(Operation *op) {
  if (isa<tensor::EmptyOp, StoreOp>(op))
    return;
  auto generic = dyn_cast<linalg::GenericOp>(op);
  bool movable = generic && op->getNumResults() == 1 &&
                 (isPureScalar(op) || isa_and_nonnull<LoadOp>(soleAccess(generic)));
  if (movable || isa<linalg::FillOp, ViewOp>(op))
    return decideBlock(op);
  if (auto commit = dyn_cast<CommitOp>(op))
    return joinCommits(commit);
  for (Value result : op->getResults())
    noteReads(result, uses.lookup(result));
  makeRoot(op);
}

} // namespace

FusionPlan planFusion(func::FuncOp kernel, const Evaluator &evaluator, const Footprints &footprints,
                      const CostModel &cpu) {
  return Planner(evaluator, footprints, cpu).run(kernel);
}

} // namespace mlir::trv
