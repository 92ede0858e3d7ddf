#include "Builder/Builder.h"
#include "Rewriting/Simplify.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "triton-riscv/TritonToLinalg/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FLATTENBRANCHES
#include "triton-riscv/TritonToLinalg/Passes.h.inc"

namespace {

/// The branch that is the last thing on a side of `outer`, and gives that side's results.
scf::IfOp lastBranchOf(scf::IfOp outer) {
  for (Region &side : llvm::reverse(outer->getRegions())) {
    Operation *yield = side.empty() ? nullptr : side.front().getTerminator();
    auto inner = dyn_cast_if_present<scf::IfOp>(yield ? yield->getPrevNode() : nullptr);
    if (inner && llvm::equal(inner.getResults(), yield->getOperands()))
      return inner;
  }
  return nullptr;
}

/// Gives `branch` more results: `values` from `side`, and `others` from the other side.
scf::IfOp addResults(scf::IfOp branch, Region *side, ValueRange values, ValueRange others) {
  Builder b(branch);
  SmallVector<Type> types(branch.getResultTypes());
  llvm::append_range(types, values.getTypes());
  auto giving = scf::IfOp::create(b, types, branch.getCondition());
  for (auto [from, to] : llvm::zip_equal(branch->getRegions(), giving->getRegions())) {
    to.takeBody(from);
    if (to.empty()) {
      b.createBlock(&to);
      scf::YieldOp::create(b);
    }
    Operation *yield = to.front().getTerminator();
    yield->insertOperands(yield->getNumOperands(), &from == side ? values : others);
  }
  branch->replaceAllUsesWith(giving.getResults().take_front(branch.getNumResults()));
  branch.erase();
  return giving;
}

/// Moves `rest` from the bottom of `nest` to behind it. Returns the new branch that holds it.
scf::IfOp moveBehind(ArrayRef<scf::IfOp> nest, scf::IfOp rest) {
  Builder b(nest.front());
  Values values{b.boolean(true)}, others{b.boolean(false)};
  for (Value input : inputsOf(rest)) {
    // Index arithmetic must not become a result, or addresses would no longer be linear.
    if (hoistValue(input, nest.front()))
      continue;
    values.push_back(input);
    others.push_back(ub::PoisonOp::create(b, input.getType()));
  }
  for (Value result : rest.getResults())
    result.replaceAllUsesWith(ub::PoisonOp::create(b, result.getType()));

  Values added = values;
  Operation *outer = rest;
  for (scf::IfOp branch : llvm::reverse(nest)) {
    outer = addResults(branch, outer->getParentRegion(), added, others);
    added = outer->getResults().take_back(values.size());
  }
  Values early = outer->getResults().drop_back(values.size());
  b.setInsertionPointAfter(outer);
  auto resume = [&] {
    rest->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    return Values(rest.getResults());
  };
  Values results = b.branch(added.front(), resume, [&] { return early; });
  auto holder = cast<scf::IfOp>(rest->getParentOp());
  auto isInHolder = [&](OpOperand &use) { return holder->isAncestor(use.getOwner()); };
  for (auto [value, result] : llvm::drop_begin(llvm::zip_equal(values, added)))
    value.replaceUsesWithIf(result, isInHolder);
  for (auto [value, result] : llvm::zip_equal(early, results))
    value.replaceUsesWithIf(result, std::not_fn(isInHolder));
  return holder;
}

struct FlattenBranches : impl::FlattenBranchesBase<FlattenBranches> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<SmallVector<scf::IfOp>> chains;
    DenseSet<Operation *> chained;
    getOperation().walk<WalkOrder::PreOrder>([&](scf::IfOp first) {
      if (chained.contains(first))
        return;
      chains.emplace_back();
      for (scf::IfOp next = first; next; next = lastBranchOf(next)) {
        chains.back().push_back(next);
        chained.insert(next);
      }
    });
    size_t depth = std::max(2u, deepest.getValue());
    for (SmallVector<scf::IfOp> &chain : chains)
      for (size_t begin = 0; begin + depth < chain.size(); begin += depth) {
        // Each holder is the first of the next nest, so that the holders stand in a row.
        scf::IfOp holder = moveBehind(ArrayRef(chain).slice(begin, depth), chain[begin + depth]);
        chain.insert(chain.begin() + begin + depth, holder);
      }
  }
};

} // namespace
} // namespace mlir::trv
