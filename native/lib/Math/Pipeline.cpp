#include "triton-riscv/Math/Passes.h"

void mlir::trv::buildMathPipeline(OpPassManager &pm, const Target &target, bool inlineMath) {
  pm.addPass(createLowerNarrowFloats({target.half}));
  if (inlineMath)
    pm.addPass(createExpandMath());
}
