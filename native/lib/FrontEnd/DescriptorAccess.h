// A tensor descriptor as plain values, and its accesses as those of pointers.
#ifndef TRITON_RISCV_LIB_FRONTEND_DESCRIPTORACCESS_H
#define TRITON_RISCV_LIB_FRONTEND_DESCRIPTORACCESS_H

#include "triton-riscv/Dialect/Triton/Ops.h"

namespace mlir::trv {

/// The base, the extents, the strides, whether it pads with NaN, and whether it rounds to TF32.
SmallVector<Type> partTypes(tt::DescriptorType type);

SmallVector<Value> createParts(tt::MakeDescriptorOp op);

bool isDescriptorAccess(Operation *op);

/// Replaces an access whose descriptor has these `parts`.
void accessThroughPointers(Operation *access, ValueRange parts);

} // namespace mlir::trv

#endif
