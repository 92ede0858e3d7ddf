#include "Dot/Strategies.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Dot/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOWERDOTS
#include "triton-riscv/Dot/Passes.h.inc"

namespace {

struct LowerDots : TargetPass<impl::LowerDotsBase<LowerDots>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    bool changed = false;
    getOperation().walk([&](DotOp dot) {
      emitOuterProducts(dot, costModel());
      dot.erase();
      changed = true;
    });
    if (changed)
      simplify(getOperation());
    else
      markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::trv
