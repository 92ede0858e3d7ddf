#ifndef TRITON_RISCV_STOCK_PASSES_H
#define TRITON_RISCV_STOCK_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::trv {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "triton-riscv/Stock/Passes.h.inc"

/// From the Linalg stage to scalar loops, through upstream's bufferisation. It is the oracle for
/// the vector lowering, so it shares no pass with it.
void buildScalarPipeline(OpPassManager &pm);

/// The same, with Buddy's vectoriser run on the bufferised Linalg.
void buildBuddyPipeline(OpPassManager &pm, StringRef buddyOpt);

} // namespace mlir::trv

#endif
