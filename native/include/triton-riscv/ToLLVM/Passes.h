#ifndef TRITON_RISCV_TOLLVM_PASSES_H
#define TRITON_RISCV_TOLLVM_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "triton-riscv/KernelInfo.h"
#include "triton-riscv/Target.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/ToLLVM/Passes.h.inc"

/// From the vector stage to the LLVM dialect. An empty `symbol` means NAME_programs.
void buildToLLVMPipeline(OpPassManager &pm, const Target &target, StringRef symbol);

/// Describes the kernel of a module in the linalg or the vector stage, or says what is wrong.
FailureOr<KernelInfo> describeKernel(ModuleOp module, StringRef symbol);

} // namespace mlir::trv

#endif
