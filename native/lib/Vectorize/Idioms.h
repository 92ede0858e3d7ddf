// Formulas for which RVV has a shorter way that LLVM does not find. They only read the IR.
#ifndef TRITON_RISCV_VECTORIZE_IDIOMS_H
#define TRITON_RISCV_VECTORIZE_IDIOMS_H

#include "Analysis/Strides.h"

namespace mlir::trv {

/// The sum, difference or product whose only use is `rounding`, or null. RISC-V's arithmetic gives
/// one NaN only, which needs no care.
Operation *arithmeticBehind(RoundToBfloatOp rounding);

/// The two bytes of which `op` is the 16-bit product, or none. LLVM misses that once one factor's
/// extension has left the loop.
SmallVector<Value> byteFactors(Operation *op);

/// If `op` converts a rounded f32 to an integer of up to 32 bits, the f32 before its rounding.
Value roundedToInteger(Operation *op);

/// The 16 bits that `op` puts at the top of 32, as a bf16's widening does; or null.
Value raisedHalf(Operation *op);

/// Whether `op` extends an integer or an f16 to twice its width, for a use that cannot take the
/// narrow one itself.
bool isLoneExtension(Operation *op);

/// If `op` is the lesser or the greater of two floats that ignores a NaN: an operand that is the
/// same in all lanes, and not a constant. LLVM would keep a whole vector of it.
Value uniformBound(Operation *op, StrideAnalysis &analysis);

/// What `sum` combines, at half the width if RVV can sum all of it so.
SmallVector<Value> summands(AccumulateOp sum);

/// If `op` stores adjacent integers that are each made of four narrower ones, with no mask: those,
/// if a segment store is the faster.
SmallVector<Value> segmentFields(Operation *op, StrideAnalysis &analysis, const CostModel &cpu);

/// A choice by `condition != flag`, where only the condition varies, as in a step of a sort.
struct FlaggedChoice {
  Value condition, flag;
};
std::optional<FlaggedChoice> flaggedChoice(Operation *op, StrideAnalysis &analysis);

} // namespace mlir::trv

#endif
