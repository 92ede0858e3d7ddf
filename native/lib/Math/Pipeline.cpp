#include "triton-riscv/Math/Passes.h"

void mlir::trv::buildMathPipeline(OpPassManager &, const Target &, bool) {}
