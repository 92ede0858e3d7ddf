#ifndef TRITON_RISCV_ANALYSIS_COMBINERS_H
#define TRITON_RISCV_ANALYSIS_COMBINERS_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// If `op` provably finds the extreme of its first input, and of its ties the lowest of its second,
/// the arith operation that finds that extreme alone. Where that one passes over NaN, `op` gives
/// the first pair of a row that holds nothing else.
std::optional<OperationName> extremeWithIndex(ReduceOp op);

} // namespace mlir::trv

#endif
