// Decides, from the last operation to the first, where each block is computed. By the time a block
// is reached, all the nests that want its elements are known, and so are the writes on the way.
#include "FusionPlan.h"
#include "Analysis/Strides.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::trv {

bool isDot(Operation *op) { return isa<linalg::MatmulOp, linalg::BatchMatmulOp>(op); }

std::optional<Fold> asFold(Operation *op) {
  if (auto reduce = dyn_cast<linalg::ReduceOp>(op))
    return Fold{unsigned(reduce.getDimensions().front()), reduce.getInputs()};
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return Fold{reduce.getAxis(), reduce.getInputs()};
  if (auto scan = dyn_cast<ScanOp>(op))
    return Fold{scan.getAxis(), scan.getInputs()};
  return std::nullopt;
}

SmallVector<int64_t> iterationSpace(Operation *root) {
  if (auto generic = dyn_cast<linalg::GenericOp>(root))
    return generic.getStaticLoopRanges();
  if (isa<StoreOp, tensor::ExtractOp>(root))
    return {};
  bool overInput = asFold(root) || isa<CommitOp, HistogramOp>(root);
  return to_vector(blockType(overInput ? root->getOperand(0) : root->getResult(0)).getShape());
}

namespace {

// Costs count vector operations. Keeping a block costs a store, and a load for each use.
constexpr unsigned kSlow = 8, kWorthRecomputing = 2, kWorthBroadcasting = 1, kCostCeiling = 1000;
/// Each guard holds a copy of the load's loop.
constexpr unsigned kMostGuards = 4;

/// A nest that wants a block's elements. Without indices, it wants the block in memory.
struct Use {
  Operation *root;
  AffineMap indices;
  bool operator==(const Use &other) const { return root == other.root && indices == other.indices; }
};

bool contains(Operation *op, function_ref<bool(Operation *)> predicate) {
  auto check = [&](Operation *inner) {
    if (inner->hasAttr(kRareAttr))
      return WalkResult::skip();
    return inner != op && predicate(inner) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk<WalkOrder::PreOrder>(check).wasInterrupted();
}

/// Whether a load may not pass `op`: a store, an atomic or a volatile access.
bool ordersMemory(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return load.getIsVolatile();
  return !op->getNumRegions() && !isPureScalar(op) &&
         !isa<LLVM::CallOp, BufferOp, ViewOp, CommitOp>(op);
}

bool needsScalarLoop(Operation *op) {
  return op->getNumOperands() && !op->hasTrait<OpTrait::IsTerminator>() && !hasVectorForm(op) &&
         !isa<tensor::ExtractOp, arith::IndexCastOp, arith::IndexCastUIOp>(op);
}

/// Index arithmetic and the comparisons on it mostly turn into pointer steps and trip counts.
bool isIndexArithmetic(Operation *op, linalg::GenericOp generic) {
  if (isa<arith::MulIOp, arith::ShLIOp, arith::DivSIOp, arith::RemSIOp>(op))
    return hoistValue(op->getOperand(1), generic) ||
           (isa<arith::MulIOp>(op) && hoistValue(op->getOperand(0), generic));
  if (isa<arith::AndIOp>(op))
    return op->getResult(0).getType().isInteger(1);
  return isa<linalg::IndexOp, arith::IndexCastOp, arith::IndexCastUIOp, arith::ConstantOp,
             arith::AddIOp, arith::SubIOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
             arith::CmpIOp>(op);
}

class Planner {
public:
  Planner(Evaluator &evaluator, const Target &target) : evaluator(evaluator), target(target) {}

  FusionPlan run(func::FuncOp kernel) {
    unsigned counter = 0;
    survey(kernel.getBody().front(), counter);
    for (Operation *op : plan.operations)
      estimate(op);
    for (Operation *op : llvm::reverse(plan.operations))
      decide(op);
    return std::move(plan);
  }

private:
  void survey(Block &block, unsigned &counter);
  void estimate(Operation *op);
  bool followsFreeMask(Operation *op, linalg::GenericOp generic);
  unsigned bodyCost(linalg::GenericOp op, bool freeInputs);
  const std::optional<Footprint> &footprint(Operation *op);

  void decide(Operation *op);
  void decideBlock(Operation *op);
  bool isSerial(Operation *op);
  bool worthRecomputing(Value block, ArrayRef<Use> wanted);
  bool canDefer(Operation *op, ArrayRef<Use> wanted);
  bool guardLoad(linalg::GenericOp load, ArrayRef<Operation *> stores, ArrayRef<Use> wanted);
  std::optional<Use> findHost(Value block, ArrayRef<Use> wanted);
  CommitOp adoptableCommit(Value block);
  void makeRoot(Operation *op);
  void addUse(Value block, Use use);
  void addOperandUses(Operation *op, Use use);

  SmallVector<Operation *> crossed(ArrayRef<Operation *> writes, Operation *op,
                                   ArrayRef<Use> wanted);
  bool visitsInOrder(Value block, Use use);
  bool endsElementwise(Value block, Operation *write, ArrayRef<Use> wanted);

  Evaluator &evaluator;
  Target target;
  FusionPlan plan;
  /// The positions in program order of an operation and of the last one inside it.
  DenseMap<Operation *, std::pair<unsigned, unsigned>> spans;
  SmallVector<Operation *> globalWrites;
  DenseMap<Value, SmallVector<Operation *>> bufferWrites;
  DenseMap<Value, unsigned> costs;
  DenseMap<Value, SmallVector<Use>> uses;
  DenseMap<Operation *, std::optional<Footprint>> footprints;
};

void Planner::survey(Block &block, unsigned &counter) {
  for (Operation &op : block) {
    unsigned position = ++counter;
    if (isa<scf::SCFDialect>(op.getDialect())) {
      for (Region &region : op.getRegions())
        for (Block &nested : region)
          survey(nested, counter);
    } else {
      if (ordersMemory(&op) || contains(&op, ordersMemory))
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

const std::optional<Footprint> &Planner::footprint(Operation *op) {
  auto [entry, isNew] = footprints.try_emplace(op);
  if (isNew)
    entry->second = evaluator.footprint(op);
  return entry->second;
}

/// A `where` on index arithmetic mostly goes away with the load's mask that it repeats.
bool Planner::followsFreeMask(Operation *op, linalg::GenericOp generic) {
  auto mask = isa<arith::SelectOp>(op) ? dyn_cast<BlockArgument>(op->getOperand(0)) : nullptr;
  return mask && mask.getOwner() == generic.getBody() &&
         evaluator.free.contains(generic.getMatchingOpOperand(mask)->get()) &&
         !llvm::all_of(generic.getInputs(),
                       [&](Value input) { return evaluator.free.contains(input); });
}

unsigned Planner::bodyCost(linalg::GenericOp op, bool freeInputs) {
  unsigned cost = 0;
  for (Operation *inner : to_vector(llvm::make_pointer_range(op.getBody()->without_terminator()))) {
    if (freeInputs && isIndexArithmetic(inner, op))
      continue;
    if (isa<LoadOp>(inner)) {
      auto isUnit = [&](Value stride) { return constantOf(stride) == accessBytes(inner); };
      const std::optional<Footprint> &loaded = footprint(op);
      cost += loaded && llvm::any_of(loaded->strides, isUnit) ? 1 : kSlow;
    } else if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                   math::SqrtOp, tensor::ExtractOp, scf::IfOp>(inner)) {
      cost += kSlow;
    } else if (!isa<arith::ConstantOp, arith::BitcastOp>(inner) && !followsFreeMask(inner, op)) {
      ++cost;
    }
  }
  return cost;
}

/// The cost of an element if everything behind it is recomputed.
void Planner::estimate(Operation *op) {
  if (!op->getNumResults())
    return;
  unsigned cost = isa<linalg::FillOp>(op) ? 0 : 1;
  if (auto generic = dyn_cast<linalg::GenericOp>(op); generic && op->getNumResults() == 1) {
    cost = 0;
    for (Value input : generic.getInputs())
      cost += costs.lookup(input);
    cost = std::min(cost + bodyCost(generic, cost == 0), kCostCeiling);
    if (cost && (isSerial(op) || blockType(op->getResult(0)).getNumElements() == 1))
      cost = 1;
  }
  for (Value block : op->getResults())
    if (!(costs[block] = cost))
      evaluator.free.insert(block);
}

bool Planner::isSerial(Operation *op) {
  if (isa<HistogramOp>(op) || contains(op, needsScalarLoop))
    return true;
  std::optional<Fold> fold = asFold(op);
  if (!fold ||
      (isa<linalg::ReduceOp>(op) && laneReduction(&op->getRegion(0).front().front(), target)))
    return false;
  RankedTensorType type = blockType(fold->inputs.front());
  return type.getNumElements() == type.getDimSize(fold->axis);
}

void Planner::addUse(Value block, Use use) {
  if (!llvm::is_contained(uses[block], use))
    uses[block].push_back(use);
}

void Planner::addOperandUses(Operation *op, Use use) {
  SmallVector<int64_t> extents = iterationSpace(use.root);
  op->walk([&](tensor::ExtractOp gather) { addUse(gather.getTensor(), {use.root, {}}); });
  if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    for (OpOperand *input : generic.getDpsInputOperands())
      if (!generic.getMatchingBlockArgument(input).use_empty())
        addUse(input->get(), {use.root, composeIndices(generic.getMatchingIndexingMap(input),
                                                       use.indices, extents)});
  } else if (isDot(op)) {
    for (Value factor : op->getOperands().take_front(2))
      addUse(factor, {op, {}});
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
  if (isSerial(op))
    plan.serial.insert(op);
  for (Value block : op->getResults()) {
    CommitOp commit = isBlock(block.getType()) ? adoptableCommit(block) : nullptr;
    if (!commit)
      continue;
    Operation *buffer = commit.getBuffer().getDefiningOp();
    if (buffer->getBlock() == op->getBlock() && op->isBeforeInBlock(buffer))
      buffer->moveBefore(op);
    plan.destinations[block] = commit.getBuffer();
    plan.roots.erase(commit);
    *llvm::find(bufferWrites[commit.getBuffer()], commit) = op;
  }
  addOperandUses(op, {op, ownIndices(op->getContext(), iterationSpace(op))});
}

/// Those of `writes` that can run after `op` and before or during one of the uses.
SmallVector<Operation *> Planner::crossed(ArrayRef<Operation *> writes, Operation *op,
                                          ArrayRef<Use> wanted) {
  unsigned last = 0;
  for (Use use : wanted)
    for (Operation *outer = use.root; !outer->isAncestor(op); outer = outer->getParentOp())
      if (!isa<scf::IfOp>(outer))
        last = std::max(last, spans.lookup(outer).second);
  return llvm::filter_to_vector(writes, [&](Operation *write) {
    unsigned position = spans.lookup(write).first;
    return spans.lookup(op).first < position && position <= last;
  });
}

/// Whether the use's nest takes every element once, in the order in which it counts its own.
bool Planner::visitsInOrder(Value block, Use use) {
  SmallVector<int64_t> extents = iterationSpace(use.root);
  RankedTensorType type = blockType(block);
  return use.indices && ShapedType::getNumElements(extents) == type.getNumElements() &&
         flatIndex(use.indices, type.getShape()) ==
             flatIndex(ownIndices(block.getContext(), extents), extents);
}

bool Planner::endsElementwise(Value block, Operation *write, ArrayRef<Use> wanted) {
  return !asFold(write) && !isa<HistogramOp>(write) && llvm::all_of(wanted, [&](Use use) {
    if (use.root == write)
      return visitsInOrder(block, use);
    return crossed(write, block.getDefiningOp(), use).empty();
  });
}

bool Planner::guardLoad(linalg::GenericOp load, ArrayRef<Operation *> stores,
                        ArrayRef<Use> wanted) {
  auto isGuardable = [&](Operation *store) {
    return store->getBlock() == load->getBlock() && !store->getNumResults() && footprint(store);
  };
  auto isFree = [&](Value input) { return evaluator.free.contains(input); };
  if (stores.size() > kMostGuards || !llvm::all_of(load.getInputs(), isFree) || !footprint(load) ||
      !load.getBody()->getTerminator()->getOperand(0).getDefiningOp<LoadOp>() ||
      !llvm::all_of(stores, isGuardable))
    return false;
  for (Operation *store : stores) {
    bool elementwise = iterationSpace(store) == iterationSpace(load) &&
                       endsElementwise(load.getResult(0), store, wanted);
    Footprint loaded = *footprint(load);
    plan.guards[store].push_back({load, loaded, *footprint(store), elementwise});
  }
  return true;
}

/// Whether memory still holds, at every use, what `op` would read where it stands.
bool Planner::canDefer(Operation *op, ArrayRef<Use> wanted) {
  if (auto view = dyn_cast<ViewOp>(op))
    return llvm::all_of(crossed(bufferWrites[view.getBuffer()], op, wanted), [&](Operation *write) {
      return write->getBlock() == op->getBlock() && endsElementwise(view, write, wanted);
    });
  if (isPureScalar(op))
    return true;
  SmallVector<Operation *> stores = crossed(globalWrites, op, wanted);
  return stores.empty() || guardLoad(cast<linalg::GenericOp>(op), stores, wanted);
}

bool Planner::worthRecomputing(Value block, ArrayRef<Use> wanted) {
  Operation *op = block.getDefiningOp();
  // The halves of a split are two uses, but compute each element once.
  int64_t computed = 0;
  for (Use use : wanted)
    computed += ShapedType::getNumElements(iterationSpace(use.root));
  bool once =
      wanted.size() == 1 || (wanted.size() == 2 && computed <= blockType(block).getNumElements());
  unsigned budget = once ? kCostCeiling : kWorthRecomputing;
  for (Use use : wanted) {
    if (!use.indices || plan.serial.contains(use.root))
      return false;
    // A dot holds a copy of its first value for each row of the tile, and has no registers to
    // spare.
    if (isDot(use.root))
      budget = std::min(budget, kWorthRecomputing + 1);
    bool repeated =
        ShapedType::getNumElements(iterationSpace(use.root)) > blockType(block).getNumElements();
    for (Operation *outer = use.root; !outer->isAncestor(op); outer = outer->getParentOp())
      repeated |= isa<scf::ForOp, scf::WhileOp>(outer);
    if (repeated)
      budget = std::min(budget, kWorthBroadcasting);
  }
  // Only renaming the indices costs nothing, and leaves the choice to the block behind.
  auto generic = cast<linalg::GenericOp>(op);
  return costs[block] <= budget || generic.getBody()->without_terminator().empty();
}

std::optional<Use> Planner::findHost(Value block, ArrayRef<Use> wanted) {
  Use first = *llvm::min_element(wanted, [&](Use a, Use b) {
    return spans.lookup(a.root).first < spans.lookup(b.root).first;
  });
  Operation *root = first.root;
  bool usedOnce = llvm::count_if(wanted, [&](Use use) { return use.root == root; }) == 1;
  if (usedOnce && root->getBlock() == block.getParentBlock() && !isDot(root) &&
      !isa<CommitOp>(root) && !plan.serial.contains(root) && !adoptableCommit(block) &&
      visitsInOrder(block, first))
    return first;
  return std::nullopt;
}

/// For a block that could be computed elsewhere: a fill, a view, a load or a pure generic.
void Planner::decideBlock(Operation *op) {
  Value block = op->getResult(0);
  SmallVector<Use> wanted = uses.lookup(block);
  if (wanted.empty())
    return;
  auto isGather = [](Use use) { return !use.indices && !isDot(use.root); };
  bool gathered = llvm::any_of(wanted, isGather);
  if (evaluator.free.contains(block)) {
    if (gathered)
      plan.roots.insert(op);
    return;
  }
  if (gathered || blockType(block).getNumElements() == 1 || isSerial(op))
    return makeRoot(op);
  if (isa<ViewOp>(op))
    return canDefer(op, wanted) ? void() : makeRoot(op);

  if (worthRecomputing(block, wanted)) {
    if (!canDefer(op, wanted))
      return makeRoot(op);
    for (Use use : wanted)
      addOperandUses(op, use);
  } else if (std::optional<Use> host = findHost(block, wanted); host && canDefer(op, *host)) {
    plan.riders[host->root].push_back({block, host->indices});
    addOperandUses(op, *host);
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

FusionPlan planFusion(func::FuncOp kernel, Evaluator &evaluator, const Target &target) {
  return Planner(evaluator, target).run(kernel);
}

} // namespace mlir::trv
