#ifndef TRITON_RISCV_TRANSFORMS_PASSES_H
#define TRITON_RISCV_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"
#include "triton-riscv/Target.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/Transforms/Passes.h.inc"

/// From Linalg on blocks to vector loops over memory and the arena.
void buildVectorPipeline(OpPassManager &pm, const Target &target, bool remarks = false);

} // namespace mlir::trv

#endif
