// What the arithmetic behind blocks of integers shows of their elements, before there are loops.
#ifndef TRITON_RISCV_ANALYSIS_BLOCKOFFSETS_H
#define TRITON_RISCV_ANALYSIS_BLOCKOFFSETS_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// The small constant by which each element of `block` exceeds the same one of `other`.
std::optional<int64_t> offsetBetween(Value block, Value other);

/// In how many low bits any two elements of `block` agree, if their indices differ only in `axes`.
unsigned commonLowBits(Value block, ArrayRef<unsigned> axes);

} // namespace mlir::trv

#endif
