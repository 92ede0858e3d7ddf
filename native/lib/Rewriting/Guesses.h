// Addresses that a prefetch takes. A wrong one only costs time, so nothing here needs a proof.
#ifndef TRITON_RISCV_REWRITING_GUESSES_H
#define TRITON_RISCV_REWRITING_GUESSES_H

#include "Builder/Builder.h"

namespace mlir::trv {

/// Builds what `value` would be with the values in `known`, as far as a short piece of arithmetic
/// tells. Gives `value` itself if that is computed by then and depends on none of them, and null if
/// it needs one that is known as null, or more than arithmetic that is still to come.
Value guessWith(Builder &b, Value value, IRMapping &known);

/// The same in the next program along the grid's first axis, which a thread mostly takes next.
Value inNextProgram(Builder &b, Value value);

} // namespace mlir::trv

#endif
