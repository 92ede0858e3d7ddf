#ifndef TRITON_RISCV_DOT_FACTORS_H
#define TRITON_RISCV_DOT_FACTORS_H

#include "Builder/Builder.h"

namespace mlir::trv {

/// One factor of a dot, seen as lines along the summed dimension: the left one's rows, or the right
/// one's columns.
class Factor {
public:
  /// Looks at the region, and builds in front of the dot the counts that its masks give.
  Factor(DotOp dot, bool isLeft);

  Value at(Builder &b, Value batch, Value line, Value k) const;
  /// The same for a `k` below `unmasked`.
  Value unmaskedAt(Builder &b, Value batch, Value line, Value k) const;
  /// The address of the element, in the first batch, in the kernel's memory.
  Value streamedAt(Builder &b, Value line, Value k) const;

  Region &code() const { return *region; }
  /// The scalars from outside the dot on which its elements depend.
  SetVector<Value> inputs() const;
  /// The same factor with other values for some of those, and nothing known of its masks.
  Factor with(const IRMapping &others) const;

  /// Whether each line is a run of elements in the kernel's memory, but for the masks that
  /// `unmasked` counts and for those of whole lines. A conversion may follow.
  bool liesInRuns() const { return runLoad != nullptr; }
  /// Whether a scalar load does that conversion itself.
  bool isLoadedWhole() const;
  /// Where such a run begins, and whether its mask holds.
  std::pair<Value, Value> runOf(Builder &b, Value batch, Value line) const;
  /// What stands for the elements of a run whose mask fails; null if none has a mask.
  Value maskedRunValue() const;
  /// The element at `k` of the run that begins at `start`.
  Value inRun(Builder &b, Value start, Value k) const;
  /// A factor of the runs' elements as they are loaded.
  Factor unextended() const;

  /// For a factor of 16-bit integers: how many bytes its values need, and whether they have a sign.
  int64_t planes() const { return bytes == FactorBytes::Two ? 2 : 1; }
  bool isSigned() const { return bytes != FactorBytes::OneUnsigned; }

  Type type;
  /// The size of an element there, or 0 if the factor has no load that moves both ways.
  int64_t streamedBytes = 0;
  /// Where that load begins in the kernel's next step, and the distance between its runs; or null.
  Value nextStart, nextDistance;
  /// How many lines there are, and how many are wanted.
  int64_t extent;
  Value live;
  /// It is one value, or it is a block in the arena, and so needs no packing.
  bool isAtHand = false;
  /// The kernel's memory holds it just as packing would.
  bool isDense = false;
  /// Whether what it loads lies next to that of the next line, or of the next `k`.
  bool isAdjacentAcross = true, isAdjacentAlong = true;
  /// Whether it takes more than a load and a conversion.
  bool isComputed = false;
  /// Some of its index arithmetic repeats after this many `k`, as it does for packed weights.
  int64_t period = 1;
  /// Up to here along the summed dimension its prefix masks hold.
  Value unmasked;
  /// From here on it is +0, if that is known.
  Value zeroFrom;

private:
  void dropLineMasks(LoopOp across, LoopOp along, const IRMapping &probed);
  void surveyRuns(DotOp dot, LoopOp along, const IRMapping &probed);
  void surveyLoads(LoopOp across, LoopOp along, const IRMapping &probed);
  void surveyMasks(DotOp dot, LoopOp outermost, LoopOp along, const IRMapping &probed);
  Value element(Builder &b, Value batch, Value line, Value k, IRMapping &mapping) const;

  Region *region;
  bool isLeft;
  FactorBytes bytes = FactorBytes::Two;
  /// The value of the region that is the element, and the address of the load that moves both ways.
  Value result, streamed;
  LoadOp runLoad;
  /// From that load to `result`, in their order.
  SmallVector<Operation *> conversion;
  IRMapping substitutes;
  /// For each load, what is left of its mask below `unmasked`.
  llvm::MapVector<Operation *, Values> remainingMasks;
};

/// If both factors are bf16 values widened to f32, lets their regions yield them as they were.
void keepBfloatFactors(DotOp dot);

} // namespace mlir::trv

#endif
