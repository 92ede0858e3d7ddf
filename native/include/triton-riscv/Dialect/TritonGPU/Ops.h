#ifndef TRITON_RISCV_DIALECT_TRITONGPU_OPS_H
#define TRITON_RISCV_DIALECT_TRITONGPU_OPS_H

#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "triton-riscv/Dialect/TritonGPU/Dialect.h.inc"

#define GET_OP_CLASSES
#include "triton-riscv/Dialect/TritonGPU/Ops.h.inc"

#endif
