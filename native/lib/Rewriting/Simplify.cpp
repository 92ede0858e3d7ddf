#include "Rewriting/Simplify.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::trv {

static void moveOut(Value value, Operation *scope) {
  if (!isInside(value, scope))
    return;
  Operation *op = value.getDefiningOp();
  for (Value operand : op->getOperands())
    moveOut(operand, scope);
  op->moveBefore(scope);
}

bool hoistValue(Value value, Operation *scope) {
  bool invariant = isInvariant(value, scope);
  if (invariant)
    moveOut(value, scope);
  return invariant;
}

static bool usesOnlyOuterValues(Operation *op, LoopOp loop) {
  auto check = [&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (isInside(operand, loop) && !isInside(operand, op))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return !op->walk(check).wasInterrupted();
}

void hoistInvariants(LoopOp loop, bool loads) {
  for (Operation &op : llvm::make_early_inc_range(loop.getBody()->without_terminator())) {
    bool movable = isa<LoadOp>(op) ? loads && loop.isIndependent() : isPureScalar(&op);
    // A vector loop must stay where the schedule put it: loops do not nest in each other's lanes.
    if (movable && !isa<LoopOp, scf::ForOp, scf::WhileOp>(op) && usesOnlyOuterValues(&op, loop))
      op.moveBefore(loop);
  }
}

void hoistInvariants(func::FuncOp kernel, bool loads) {
  kernel.walk([&](LoopOp loop) { hoistInvariants(loop, loads); });
}

namespace {

/// Hashes that are the same for any two values or operations that CSE would merge.
class Fingerprints {
public:
  /// Each operation must come after those that it uses, and after those inside it.
  llvm::hash_code add(Operation *op) {
    llvm::hash_code hash = llvm::hash_combine(op->getName(), op->hashProperties());
    // A sum, as CSE may swap operands.
    size_t inputs = 0;
    for (Value operand : op->getOperands())
      inputs += of(operand);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        inputs += hashes.lookup(block.getTerminator());
    if (isa<LoadOp>(op))
      inputs += stores;
    stores += isa<StoreOp>(op);
    return hashes[op] = llvm::hash_combine(hash, inputs);
  }

private:
  size_t of(Value value) const {
    if (auto result = dyn_cast<OpResult>(value))
      return llvm::hash_combine(hashes.lookup(result.getOwner()), result.getResultNumber());
    return llvm::hash_value(cast<BlockArgument>(value).getArgNumber());
  }

  DenseMap<Operation *, size_t> hashes;
  size_t stores = 0;
};

} // namespace

/// Upstream's CSE does not hash regions, so it would compare each step of an unrolled loop with all
/// the steps before. For the time of it, an attribute tells them apart.
static void mergeEqualOperations(func::FuncOp kernel) {
  IRRewriter rewriter(kernel.getContext());
  StringAttr name = rewriter.getStringAttr("fingerprint");
  Fingerprints fingerprints;
  kernel.getBody().walk([&](Operation *op) {
    size_t hash = fingerprints.add(op);
    if (op->getNumRegions() && op->getNumResults())
      op->setDiscardableAttr(name, rewriter.getI64IntegerAttr(int64_t(hash)));
  });
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  kernel.getBody().walk([&](Operation *op) {
    if (op->getNumRegions())
      op->removeDiscardableAttr(name);
  });
}

void simplify(func::FuncOp kernel) {
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  StoreOp::getCanonicalizationPatterns(patterns, context);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(kernel, std::move(patterns), config);
  mergeEqualOperations(kernel);
}

} // namespace mlir::trv
