#ifndef TRITON_RISCV_DIALECT_TRITON_OPS_H
#define TRITON_RISCV_DIALECT_TRITON_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "triton-riscv/Dialect/Triton/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "triton-riscv/Dialect/Triton/Types.h.inc"

#define GET_OP_CLASSES
#include "triton-riscv/Dialect/Triton/Ops.h.inc"

#endif
