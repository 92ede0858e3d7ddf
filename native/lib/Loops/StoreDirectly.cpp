#include "Analysis/Masks.h"
#include "Rewriting/Intervals.h"
#include "Rewriting/Prefixes.h"
#include "Rewriting/Simplify.h"

#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_STOREDIRECTLY
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

using Predicate = arith::CmpIPredicate;

/// A loop that fills a buffer, and the next one, which only copies that to the kernel's memory.
struct Detour {
  LoopOp producer, copy;
  StoreOp kept, stored;
  BufferOp buffer;
};

/// The one operation of that kind in a loop of plain accesses and arithmetic, or null.
template <typename Op>
Op soleOne(LoopOp loop) {
  auto isPlain = [](Operation &op) {
    return addressOperand(&op) || (isPureScalar(&op) && !isa<LoopOp>(op));
  };
  auto found = loop.getBody()->getOps<Op>();
  bool isSole = loop.isIndependent() && !loop.getCold() && loop->use_empty() &&
                llvm::all_of(*loop.getBody(), isPlain) && llvm::hasSingleElement(found);
  return isSole ? *found.begin() : nullptr;
}

bool isAdjacent(Operation *access, LinearTerms &terms) {
  return terms.constantStride(addressOperand(access)->get(), StrideAnalysis::Assumed) ==
             accessBytes(access) &&
         hasEvenAddresses(access, terms);
}

std::optional<Detour> findDetour(LoopOp copy) {
  Operation *before = copy->getPrevNode();
  while (before && !isa<LoopOp>(before) && isPureScalar(before))
    before = before->getPrevNode();
  auto producer = dyn_cast_or_null<LoopOp>(before);
  auto load = soleOne<LoadOp>(copy);
  auto stored = soleOne<StoreOp>(copy), kept = producer ? soleOne<StoreOp>(producer) : nullptr;
  if (!load || !stored || !kept || stored.getScratch() || stored.getValue() != load ||
      copy->getParentOfType<LoopOp>() || producer.getLength() != copy.getLength() ||
      !isSameScalar(producer.getUpper(), copy.getUpper()))
    return std::nullopt;
  BufferOp buffer = bufferOf(kept.getAddress());
  auto isInOrder = [&](Operation *access, LoopOp loop) {
    auto address = addressOperand(access)->get().getDefiningOp<arith::AddIOp>();
    StrideAnalysis analysis(loop);
    return address && address.getLhs() == buffer && address->hasOneUse() &&
           constantOf(maskOf(access)).value_or(0) &&
           analysis.constantStride(address.getRhs(), StrideAnalysis::Exact) ==
               accessBytes(access) &&
           analysis.constantStart(address.getRhs()) == 0;
  };
  if (!buffer || buffer.getResult().getNumUses() != 2 || !isInOrder(kept, producer) ||
      !isInOrder(load, copy))
    return std::nullopt;
  return Detour{producer, copy, kept, stored, buffer};
}

/// Whether the producer may read some of the bytes from `start` on that the copy writes, other than
/// each element just before it is replaced. Null if there is no such test.
Value mayReadTarget(Detour &detour, Value start) {
  Builder b(detour.producer);
  Intervals intervals(detour.producer);
  LinearTerms terms(detour.producer);
  int64_t bytes = accessBytes(detour.stored);
  Value end = b.add(start, b.i64(bytes * detour.copy.getLength())), any = b.boolean(false);
  for (LoadOp load : to_vector(detour.producer.getBody()->getOps<LoadOp>())) {
    if (load.getScratch())
      continue;
    std::optional<Intervals::Bounds> bounds = intervals.of(load.getAddress());
    if (!bounds)
      return nullptr;
    Value overlaps =
        b.bitAnd(b.compare(Predicate::slt, bounds->first, end),
                 b.compare(Predicate::sgt, b.add(bounds->second, b.i64(accessBytes(load))), start));
    if (accessBytes(load) == bytes && isAdjacent(load, terms)) {
      Value first = terms.start(load.getAddress());
      if (hoistValue(first, detour.producer))
        overlaps = b.bitAnd(overlaps, b.compare(Predicate::ne, first, start));
    }
    any = b.bitOr(any, overlaps);
  }
  return b.bitOr(any, intervals.isDoubtful());
}

/// Whether the copy's mask leaves out an element that the producer makes. Null if that is not
/// known.
Value mayLeaveOut(Detour &detour, LinearTerms &terms) {
  Builder b(detour.copy);
  Value any = b.boolean(false);
  for (Value condition : conjunctsOf(detour.stored.getMask())) {
    std::optional<Prefix> prefix = prefixOf(condition, terms);
    if (!prefix)
      return nullptr;
    if (!isSameScalar(prefix->count, detour.copy.getUpper()))
      any = b.bitOr(any, b.compare(Predicate::ult, prefix->count, detour.copy.getUpper()));
  }
  return any;
}

void cutShort(Detour detour) {
  LinearTerms terms(detour.copy);
  if (!isAdjacent(detour.stored, terms))
    return;
  Value start = terms.start(detour.stored.getAddress()), leavesOut = mayLeaveOut(detour, terms);
  if (!leavesOut || !hoistValue(start, detour.copy))
    return;
  detour.producer->moveBefore(detour.copy);
  Value reads = mayReadTarget(detour, start);
  if (!reads)
    return;

  Builder b(detour.producer);
  Value isNeeded = b.unlikely(b.bitOr(reads, leavesOut));
  Value target =
      b.branch(isNeeded, [&] { return Values{detour.buffer}; }, [&] { return Values{start}; })[0];
  detour.kept.getAddress().getDefiningOp()->setOperand(0, target);
  detour.kept.setScratch(false);
  detour.kept.setPaired(detour.stored.getPaired());
  b.setInsertionPoint(detour.copy);
  b.onlyIf(isNeeded, [&] { cast<LoopOp>(b.clone(*detour.copy)).setCold(true); });
  detour.copy.erase();
}

struct StoreDirectly : impl::StoreDirectlyBase<StoreDirectly> {
  void runOnOperation() override {
    SmallVector<Detour> detours;
    getOperation().walk([&](LoopOp loop) {
      if (std::optional<Detour> detour = findDetour(loop))
        detours.push_back(*detour);
    });
    llvm::for_each(detours, cutShort);
    if (!detours.empty())
      simplify(getOperation());
  }
};

} // namespace
} // namespace mlir::trv
