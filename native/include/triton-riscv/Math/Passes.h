#ifndef TRITON_RISCV_MATH_PASSES_H
#define TRITON_RISCV_MATH_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "triton-riscv/Target.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/Math/Passes.h.inc"

/// Removes the float types that `target` lacks from a module in the Linalg stage. For the
/// optimiser, also leaves only the math operations that hardware has.
void buildMathPipeline(OpPassManager &pm, const Target &target, bool forOptimizer);

} // namespace mlir::trv

#endif
