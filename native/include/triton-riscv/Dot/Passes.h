#ifndef TRITON_RISCV_DOT_PASSES_H
#define TRITON_RISCV_DOT_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/Dot/Passes.h.inc"

} // namespace mlir::trv

#endif
