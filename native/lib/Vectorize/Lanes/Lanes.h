#ifndef TRITON_RISCV_VECTORIZE_LANES_LANES_H
#define TRITON_RISCV_VECTORIZE_LANES_LANES_H

#include "Builder/Builder.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// Where the lanes of an access lie: `stride` bytes apart from a scalar `address`, or, with no
/// stride, at a vector of addresses. A null mask means every lane.
struct Access {
  Value address, stride, mask;
  /// Whether a stride that is known only at run time may well be the size of an element.
  bool worthTesting;
  /// As on `trv.load`.
  bool paired = false;
};

/// The vector operations that differ between RVV, where only the first `length` lanes of a scalable
/// vector count, and other CPUs, where vectors are fixed and always full.
class Lanes {
public:
  Lanes(Builder &b, const CostModel &cpu, Width width);
  int64_t tuned() const { return cpu.tunedLanes(width); }

  VectorType type(Type element) const;
  /// Sets, and returns, how many of `remaining` elements the next operations handle.
  Value take(Value remaining);
  /// The same for all the lanes that the CPU has.
  Value takeAll();
  Value length() const { return active; }
  /// The lanes at the length that the target is tuned for.
  int64_t most() const { return cpu.tunedLanes(width); }

  /// While set, vectors of constants are made where they are used. LLVM would otherwise hoist them
  /// out of code that seldom runs, and spill to hold them.
  bool seldom = false;

  Value splat(Value scalar);
  /// 0, 1, 2, ...
  Value steps(Type element);
  /// Lanes that are masked off are undefined, and never touch memory.
  Value load(Type element, const Access &access);
  void store(Value values, const Access &access);
  /// Stores one element of each field in turn. RVV only.
  void storeSegments(ValueRange fields, Value address);
  Value any(Value mask);
  /// The first lane that is set, or -1. RVV only.
  Value first(Value mask);
  /// Combines `scalar` with the lanes in use or, with `whole`, with all.
  Value reduce(vector::CombiningKind kind, Value values, Value scalar, bool whole);
  /// Combines each scalar with the lanes in use of its vector, where no scalar is the result of the
  /// strip before. Integers may be half as wide as their sum.
  Values reduceOnce(vector::CombiningKind kind, ValueRange vectors, ValueRange scalars);
  /// Each lane gets the value `distance` lanes before it. The first `distance` are undefined, or on
  /// RVV those of `below`, whose register the result takes.
  Value slideUp(Value values, int64_t distance, Value below = nullptr);
  /// The value in the last lane in use.
  Value last(Value values);
  /// `next` in the lanes in use, and `previous` in the others.
  Value update(Value next, Value previous);
  /// `addend + lhs * rhs`, widening. `lhs` may be a scalar. With `keep`, as in `update`.
  Value multiplyAdd(Value lhs, Value rhs, Value addend, bool keep);
  /// A sum, difference or product of floats that LLVM leaves to the instruction, even if it is one
  /// by 0 or 1. `rhs` may be a scalar. RVV only.
  Value exactly(OperationName operation, Value lhs, Value rhs);
  /// `arith.minnumf` or `arith.maxnumf`, with a scalar.
  Value bound(OperationName operation, Value values, Value scalar);
  /// Says that only the lanes in use matter, which LLVM cannot see of what a loop carries.
  Value trim(Value values);
  /// The high half of a product. RVV only.
  Value multiplyHigh(Value lhs, Value rhs, bool isSigned);
  /// The high half of each integer, rounded to nearest even, and at most all ones. RVV only.
  Value roundedHighHalf(Value values);
  /// The nearest integer to each f32, ties to even. RVV only.
  Value nearestInteger(Value values, Type integer);
  /// As `trv.estimate_reciprocal`. RVV only.
  Value estimateReciprocal(Value values);
  /// Each integer or f16 at twice its width, by adding zero. RVV only.
  Value extend(Value values, bool isSigned);
  /// Each 16-bit integer as the high half of a 32-bit one. RVV only.
  Value raise(Value values);
  /// As `trv.concatenate`.
  Value concatenate(Value low, Value high);
  /// A choice that LLVM leaves in its branch. RVV only.
  Value choose(Value mask, Value ifSet, Value ifClear);

private:
  /// Whether these are reduced by halves.
  bool folds(vector::CombiningKind kind, ValueRange vectors, bool isFull) const;
  /// The low and the high half of the lanes in use, each with its part of `values`.
  std::array<std::pair<Lanes, Value>, 2> halves(Value values);
  Values reduceFrom(vector::CombiningKind kind, ValueRange vectors, ValueRange starts);
  Value call(StringRef intrinsic, Type result, ValueRange operands);
  /// A call that loads or stores elements of `bytes` bytes, through its operand `pointer`.
  Value callAccess(StringRef intrinsic, Type result, ValueRange operands, unsigned pointer,
                   int64_t bytes);
  Value pointers(const Access &access);
  bool isAlternate(const Access &access, Type element) const;
  Value loadAlternate(Type element, const Access &access);
  void storeAlternate(Value values, const Access &access);
  /// The lanes that hold the halves of these, and an access to adjacent pairs as one of theirs.
  std::pair<Lanes, Access> asElements(const Access &pairs, int64_t bytes);
  /// An access to the first, or the second, element of each pair.
  Access oneOfEach(const Access &pairs, int64_t offset);
  Value loadPairs(Type pair, const Access &access);
  void storePairs(Value values, const Access &access);
  /// A mask for twice as many lanes: for the first of each two that `mask` selects, or for both.
  Value doubled(Value mask, bool both);
  Value evenLanes(Value mask);
  Value alternateLength();
  Value maskOrAll(Value mask);
  Value explicitLength();
  using Emit = function_ref<Values(bool contiguous)>;
  Values byStride(const Access &access, int64_t bytes, Emit emit);

  Builder &b;
  const CostModel &cpu;
  Width width;
  Value active;
  bool full = false;
};

/// `addend + lhs * rhs` on scalars or fixed vectors, widening the factors.
Value plainMultiplyAdd(Builder &b, Value lhs, Value rhs, Value addend);

} // namespace mlir::trv

#endif
