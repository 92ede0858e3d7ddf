#include "Fusion/FreeBlocks.h"
#include "Fusion/Guards.h"
#include "Fusion/Nests.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Fusion/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FUSE
#include "triton-riscv/Fusion/Passes.h.inc"

namespace {

/// Whether fusion knows `op`. Only Linalg written by hand can hold anything else.
bool isKnown(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return !generic.getNumReductionLoops() &&
           llvm::none_of(generic.getRegionOutputArgs(), [](Value out) { return !out.use_empty(); });
  auto isShaped = llvm::IsaPred<ShapedType>;
  return isContraction(op) || asFold(op) ||
         isa<tensor::EmptyOp, tensor::ExtractOp, linalg::FillOp, HistogramOp, ViewOp, CommitOp>(
             op) ||
         (llvm::none_of(op->getOperandTypes(), isShaped) &&
          llvm::none_of(op->getResultTypes(), isShaped));
}

void reportScalarLoop(Operation *root) {
  if (ShapedType::getNumElements(iterationSpace(root)) > 1)
    emitRemark(root->getLoc(), "scalar loop: ")
        << (asFold(root) || isa<HistogramOp>(root)
                ? "each step needs the one before, and there is no other dimension"
                : "atomics, volatile loads, printing and library calls go one element at a time");
}

struct Fuse : TargetPass<impl::FuseBase<Fuse>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    auto check = [](Operation *op) {
      return WalkResult(isKnown(op) ? success() : op->emitOpError("cannot be fused into loops"));
    };
    if (kernel.walk(check).wasInterrupted())
      return signalPassFailure();

    CostModel cpu = costModel();
    Evaluator evaluator(findFreeBlocks(kernel));
    FusionPlan plan = planFusion(kernel, evaluator, buildFootprints(kernel, evaluator), cpu);
    LiveExtents live(kernel, plan, evaluator);
    DenseMap<Operation *, Value> extracted;
    for (Operation *op : plan.operations) {
      Builder b(op);
      for (const Guard &guard : plan.guards.lookup(op))
        emitGuard(b, op, guard, evaluator);
      if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        extracted[op] = evaluator.extract(b, extract);
      else if (plan.roots.contains(op))
        emitNest(op, plan, live, evaluator, cpu);
      if (remarks && cpu.vectorBits && plan.serial.contains(op))
        reportScalarLoop(op);
    }
    // Last first, as an extracted scalar may stand for a later one.
    for (Operation *op : llvm::reverse(plan.operations)) {
      if (Value scalar = extracted.lookup(op))
        op->getResult(0).replaceAllUsesWith(scalar);
      if (!isa<StoreOp>(op))
        op->erase();
    }
    simplify(kernel);
  }
};

} // namespace
} // namespace mlir::trv
