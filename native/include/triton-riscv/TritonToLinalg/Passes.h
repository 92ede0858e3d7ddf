#ifndef TRITON_RISCV_TRITONTOLINALG_PASSES_H
#define TRITON_RISCV_TRITONTOLINALG_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/TritonToLinalg/Passes.h.inc"

/// The dialects that a .ttir file may hold.
void registerTritonDialects(DialectRegistry &registry);

/// From a .ttir file to the Linalg stage.
void buildTritonToLinalgPipeline(OpPassManager &pm, const TritonToLinalgOptions &options);

} // namespace mlir::trv

#endif
