#include "Builder/Builder.h"
#include "triton-riscv/Diagnostics.h"
#include "triton-riscv/Fusion/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_PLACEBUFFERS
#include "triton-riscv/Fusion/Passes.h.inc"

namespace {

/// A cache line, and the runtime's alignment of the arena.
constexpr int64_t kAlignment = 64;

struct Placement {
  BufferOp buffer;
  /// Positions in program order.
  unsigned first = UINT_MAX, last = 0;
  int64_t bytes = 0, offset = 0;
};

/// The loads and stores whose addresses derive from `buffer`, and the stores of such an address.
SmallVector<Operation *> accessesOf(BufferOp buffer) {
  SmallVector<Operation *> accesses;
  SetVector<Value> addresses;
  addresses.insert(buffer);
  for (unsigned next = 0; next < addresses.size(); ++next)
    for (OpOperand &use : addresses[next].getUses()) {
      Operation *user = use.getOwner();
      if (addressOperand(user) || isa<MatrixProductOp, WeaveLinesOp>(user))
        accesses.push_back(user);
      else if (isa<scf::YieldOp>(user))
        addresses.insert(user->getParentOp()->getResult(use.getOperandNumber()));
      else if (isa<arith::AddIOp, arith::SelectOp>(user))
        addresses.insert(user->getResult(0));
    }
  return accesses;
}

struct PlaceBuffers : impl::PlaceBuffersBase<PlaceBuffers> {
  using Base::Base;

  SmallVector<Placement> liveRanges() {
    DenseMap<Operation *, std::pair<unsigned, unsigned>> spans;
    unsigned counter = 0;
    getOperation()->walk([&](Operation *op, const WalkStage &stage) {
      if (stage.isBeforeAllRegions())
        spans[op].first = ++counter;
      spans[op].second = counter;
    });
    SmallVector<Placement> placements;
    getOperation().walk([&](BufferOp buffer) {
      Placement placement{buffer};
      placement.bytes = llvm::alignTo(buffer.getBytes(), kAlignment);
      for (Operation *access : accessesOf(buffer)) {
        // What a loop touches of a buffer made outside it may be wanted in any iteration.
        Operation *outermost = buffer->getBlock()->findAncestorOpInBlock(*access);
        placement.first = std::min(placement.first, spans[outermost].first);
        placement.last = std::max(placement.last, spans[outermost].second);
      }
      placements.push_back(placement);
    });
    return placements;
  }

  void runOnOperation() override {
    SmallVector<Placement> placements = liveRanges();
    llvm::stable_sort(placements, [](auto &a, auto &b) { return a.bytes > b.bytes; });
    SmallVector<const Placement *> byOffset;
    int64_t size = 0;
    for (Placement &next : placements) {
      for (const Placement *placed : byOffset)
        if (placed->first <= next.last && next.first <= placed->last &&
            placed->offset < next.offset + next.bytes)
          next.offset = std::max(next.offset, placed->offset + placed->bytes);
      auto isLower = [&](const Placement *placed) { return placed->offset <= next.offset; };
      byOffset.insert(llvm::partition_point(byOffset, isLower), &next);
      size = std::max(size, next.offset + next.bytes);
    }

    func::FuncOp kernel = getOperation();
    if (size > limit) {
      auto *culprit =
          llvm::find_if(placements, [&](auto &p) { return p.offset + p.bytes > limit; });
      pastLimit(Limit::Arena, emitError(culprit->buffer.getLoc()))
          << "this block of " << culprit->bytes
          << " bytes does not fit in the arena: the blocks in use together need " << size
          << " bytes, and the limit is " << limit.getValue() << "; use smaller blocks";
      return signalPassFailure();
    }
    for (Placement &placement : placements) {
      Builder b(placement.buffer);
      Value arena = kernel.getArguments().take_back(kHiddenArguments)[kArena];
      placement.buffer.replaceAllUsesWith(b.add(arena, b.i64(placement.offset)));
      placement.buffer.erase();
    }
    kernel->setAttr(kArenaBytesAttr, OpBuilder(kernel).getI64IntegerAttr(size));
  }
};

} // namespace
} // namespace mlir::trv
