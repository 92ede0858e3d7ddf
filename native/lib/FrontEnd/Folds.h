// The folds of Triton's operations, which every rewriting pass of this folder applies.
#ifndef TRITON_RISCV_LIB_FRONTEND_FOLDS_H
#define TRITON_RISCV_LIB_FRONTEND_FOLDS_H

#include "mlir/IR/PatternMatch.h"
#include "triton-riscv/Dialect/Triton/Ops.h"

namespace mlir::trv {

/// The constant that a scalar is, or that fills a block; or null.
TypedAttr uniformConstant(Value value);

/// A scalar or a block of `type` that is `element` throughout.
Value createUniform(OpBuilder &builder, Location loc, Type type, TypedAttr element);

/// Whether every element is a zero, of either sign.
bool isZero(Value value);

/// Applies `patterns` and the folds until nothing changes.
void rewriteWithFolds(Operation *root, RewritePatternSet patterns);

} // namespace mlir::trv

#endif
