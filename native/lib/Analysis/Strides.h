#ifndef TRITON_RISCV_TRANSFORMS_LINEAR_H
#define TRITON_RISCV_TRANSFORMS_LINEAR_H

#include "Builder/Builder.h"

namespace mlir::trv {

/// How values depend on the index of one block loop: not at all, as `start + stride * index`, or
/// in some other way. Starts and strides are built as operations beside the value's own; those
/// that nobody uses go with the next `simplify`.
class LinearAnalysis {
public:
  enum Mode {
    /// Holds for every index, wrap-around included.
    Exact,
    /// Also assumes, as Triton does, that a 32-bit offset does not overflow along a block.
    Address,
    /// Also looks through wrapping indices: what will hold once the loop is split at them.
    Estimate,
  };

  explicit LinearAnalysis(scf::ForOp loop) : loop(loop) {}

  bool varies(Value value);
  /// Null unless the value is linear.
  Value stride(Value value, Mode mode);
  std::optional<int64_t> constantStride(Value value, Mode mode) {
    return constantOf(stride(value, mode));
  }
  /// A linear value at index 0.
  Value start(Value value);
  /// Whether a linear value provably crosses neither the signed nor the unsigned limit.
  bool cannotWrap(Value value);
  /// Whether `op` divides a counting value by a uniform one that may leave runs worth a vector.
  bool isWrappingIndex(Operation *op);

private:
  bool computeVaries(Value value);
  Value computeStride(Operation *op, Mode mode);

  scf::ForOp loop;
  DenseMap<Value, bool> varying;
  DenseMap<Value, Value> strides[3], starts;
};

/// The address operand of a `trv.load` or `trv.store`; null for any other operation.
OpOperand *addressOperand(Operation *op);
int64_t accessBytes(Operation *access);

} // namespace mlir::trv

#endif
