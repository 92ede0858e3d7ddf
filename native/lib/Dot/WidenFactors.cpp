#include "Builder/Builder.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Dot/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_WIDENFACTORS
#include "triton-riscv/Dot/Passes.h.inc"

namespace {

void widenFactors(Operation *dot, const CostModel &cpu) {
  Value lhs = dot->getOperand(0), rhs = dot->getOperand(1), sum = dot->getOperand(2);
  Type factor = getElementTypeOrSelf(lhs), wanted = getElementTypeOrSelf(sum);
  if (factor == getElementTypeOrSelf(rhs))
    wanted = cpu.factorType(factor, wanted);
  Builder b(dot);
  lhs = b.convertBlock(lhs, wanted);
  rhs = b.convertBlock(rhs, wanted);
  if (lhs == dot->getOperand(0) && rhs == dot->getOperand(1))
    return;
  dot->getResult(0).replaceAllUsesWith(b.contract(lhs, rhs, sum));
  dot->erase();
}

struct WidenFactors : TargetPass<impl::WidenFactorsBase<WidenFactors>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    getOperation().walk([cpu = costModel()](Operation *op) {
      if (isContraction(op))
        widenFactors(op, cpu);
    });
  }
};

} // namespace
} // namespace mlir::trv
