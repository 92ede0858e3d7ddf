#ifndef TRITON_RISCV_FRONTEND_PASSES_H
#define TRITON_RISCV_FRONTEND_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/FrontEnd/Passes.h.inc"

} // namespace mlir::trv

#endif
