// Strength reduction for block loops. LLVM's own is turned off: it takes most of the compile time
// of a deep nest, and gives every loop a counter beside its pointers.
#ifndef TRITON_RISCV_VECTORIZE_POINTERS_H
#define TRITON_RISCV_VECTORIZE_POINTERS_H

#include "Rewriting/LinearTerms.h"

namespace mlir::trv {

/// The linear addresses of a loop, or parts of them, as values that the loop carries and steps.
class Pointers {
public:
  explicit Pointers(LinearTerms &terms);

  /// The index, then each pointer, at `position`. This is the state that the others take.
  Values at(Builder &b, Value position) const;
  Values advance(Builder &b, ValueRange state, Value steps) const;
  /// Reports each value of the loop's body that `state` stands for.
  void bind(Builder &b, ValueRange state, function_ref<void(Value, Value)> report) const;
  /// The place in the state of a value that is sure to change, and so can end the loop.
  unsigned watched() const;

private:
  struct Pointer {
    Value start, stride;
    /// With their distances from the pointer, which fit in an instruction.
    SmallVector<std::pair<Value, int64_t>> members;
  };

  Value index;
  SmallVector<Pointer> pointers;
};

} // namespace mlir::trv

#endif
