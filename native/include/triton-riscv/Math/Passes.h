#ifndef TRITON_RISCV_MATH_PASSES_H
#define TRITON_RISCV_MATH_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "triton-riscv/Target.h"

namespace mlir::trv {

inline void registerMathPasses() {}

/// Removes the float types that `target` lacks from a module in the Linalg stage. With
/// `inlineMath`, also leaves only the math operations that hardware has.
void buildMathPipeline(OpPassManager &pm, const Target &target, bool inlineMath);

} // namespace mlir::trv

#endif
