#include "triton-riscv/Math/Passes.h"

void mlir::trv::buildMathPipeline(OpPassManager &pm, const Target &target, bool forOptimizer) {
  pm.addPass(createLowerNarrowFloats({target.half}));
  if (!forOptimizer || !target.scalable)
    pm.addPass(createExpandRounding());
  if (forOptimizer)
    pm.addPass(createExpandMath());
}
