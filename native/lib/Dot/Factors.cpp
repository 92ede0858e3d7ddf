#include "Dot/Factors.h"

#include "Rewriting/Prefixes.h"
#include "Rewriting/Simplify.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::trv {
namespace {

Value yieldedBy(Region &region) { return region.front().getTerminator()->getOperand(0); }

/// Whether `value` is +0 wherever `condition` fails.
bool isZeroUnless(Value value, Value condition) {
  if (matchPattern(value, m_Zero()) || matchPattern(value, m_PosZeroFloat()))
    return true;
  Operation *op = value.getDefiningOp();
  if (auto load = dyn_cast_or_null<LoadOp>(op))
    return conjunctsOf(load.getMask()).contains(condition) &&
           isZeroUnless(load.getOther(), condition);
  if (auto choice = dyn_cast_or_null<arith::SelectOp>(op))
    return conjunctsOf(choice.getCondition()).contains(condition) &&
           isZeroUnless(choice.getFalseValue(), condition);
  return isa_and_nonnull<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::ExtUIOp,
                         arith::TruncIOp, arith::SIToFPOp, arith::UIToFPOp, arith::BitcastOp,
                         arith::ShLIOp>(op) &&
         isZeroUnless(op->getOperand(0), condition);
}

/// The operations of `region` between its loads and `value`, the loads included.
unsigned countSteps(Value value, Region &region) {
  SetVector<Operation *> steps;
  auto add = [&](Value operand) {
    if (Operation *op = operand.getDefiningOp(); op && region.isAncestor(op->getParentRegion()))
      steps.insert(op);
  };
  add(value);
  for (size_t next = 0; next < steps.size(); ++next)
    if (!isa<LoadOp>(steps[next]))
      llvm::for_each(inputsOf(steps[next]), add);
  return steps.size();
}

/// The 16 bits that `wide` has for its high half, if its low half is zero.
Value highHalfOf(Value wide) {
  auto cast = wide.getDefiningOp<arith::BitcastOp>();
  auto shift =
      cast && wide.getType().isF32() ? cast.getIn().getDefiningOp<arith::ShLIOp>() : nullptr;
  auto bits = shift && constantOf(shift.getRhs()) == 16
                  ? shift.getLhs().getDefiningOp<arith::ExtUIOp>()
                  : nullptr;
  return bits && bits.getIn().getType().isInteger(16) ? bits.getIn() : Value();
}

} // namespace

Factor::Factor(DotOp dot, bool isLeft)
    : extent(dot.getExtents()[isLeft ? DotOp::Row : DotOp::Column]),
      region(isLeft ? &dot.getLhs() : &dot.getRhs()), isLeft(isLeft) {
  Builder b(dot);
  Value yielded = yieldedBy(*region);
  result = yielded;
  type = yielded.getType();
  if (std::optional<ArrayRef<int32_t>> known = dot.getFactorBytes())
    bytes = FactorBytes((*known)[!isLeft]);
  live = dot.getLive().empty() ? b.i64(extent) : dot.getLive()[!isLeft];
  isComputed = countSteps(yielded, *region) > CostModel::kCheapFactor;

  SmallVector<LoopOp> nest;
  IRMapping probed;
  for (int64_t length : {dot.getExtents()[DotOp::Batch], extent, dot.getExtents()[DotOp::Depth]})
    nest.push_back(b.enterLoop(b.i64(length), length));
  element(b, nest[0].getIndex(), nest[1].getIndex(), nest[2].getIndex(), probed);
  dropLineMasks(nest[1], nest[2], probed);
  surveyLoads(nest[1], nest[2], probed);
  surveyMasks(dot, nest[0], nest[2], probed);
  surveyRuns(dot, nest[2], probed);
  nest[0].erase();
}

/// Takes out of the masks what holds for every live line. No load that differs by line can leave
/// the loop over the lines.
void Factor::dropLineMasks(LoopOp across, LoopOp along, const IRMapping &probed) {
  LinearTerms lines(across);
  StrideAnalysis steps(along);
  for (LoadOp load : region->getOps<LoadOp>()) {
    if (!lines.varies(probed.lookupOrDefault(load.getAddress())))
      continue;
    Conditions conjuncts = conjunctsOf(load.getMask());
    auto isCovered = [&](Value condition) {
      Value copy = probed.lookupOrDefault(condition);
      std::optional<Prefix> prefix =
          lines.varies(copy) && !steps.varies(copy) ? prefixOf(copy, lines) : std::nullopt;
      return prefix && isAtMost(live, prefix->count);
    };
    if (!conjuncts.remove_if(isCovered))
      continue;
    Builder b(load);
    Value mask = b.boolean(true);
    for (Value condition : conjuncts)
      mask = b.bitAnd(condition, mask);
    load.getMaskMutable().assign(mask);
  }
}

void Factor::surveyRuns(DotOp dot, LoopOp along, const IRMapping &probed) {
  Operation *loop = dot->getParentOp();
  if (!isa<scf::ForOp>(loop))
    return;
  // Backwards from the element, through all that differs from one step of the loop to the next.
  LoadOp load;
  SetVector<Value> values;
  values.insert(result);
  for (size_t next = 0; next < values.size(); ++next) {
    Operation *op = values[next].getDefiningOp();
    if (!isInside(values[next], loop))
      continue;
    if (!op || op->getParentRegion() != region || op->getNumRegions() || (load && isa<LoadOp>(op)))
      return;
    if (isa<LoadOp>(op))
      load = cast<LoadOp>(op);
    else
      values.insert(op->operand_begin(), op->operand_end());
  }
  if (!load || load.getScratch() || load.getIsVolatile() || load.getType().isInteger(1) ||
      !hoistValue(load.getOther(), loop))
    return;
  StrideAnalysis steps(along);
  auto varies = [&](Value value) { return steps.varies(probed.lookupOrDefault(value)); };
  if (steps.constantStride(probed.lookupOrDefault(load.getAddress()), StrideAnalysis::Assumed) !=
          accessBytes(load) ||
      llvm::any_of(remainingMasks.lookup(load), varies))
    return;
  runLoad = load;
  for (Operation &op : region->front())
    if (&op != load && llvm::any_of(op.getResults(), [&](Value v) { return values.contains(v); }))
      conversion.push_back(&op);
}

void Factor::surveyLoads(LoopOp across, LoopOp along, const IRMapping &probed) {
  StrideAnalysis lines(across), steps(along);
  Value element = probed.lookupOrDefault(yieldedBy(*region));
  auto kept = element.getDefiningOp<LoadOp>();
  auto isEven = [&](StrideAnalysis &analysis) {
    return analysis.constantStride(kept.getAddress(), StrideAnalysis::Exact).has_value();
  };
  isAtHand =
      !isInside(element, along) || (kept && kept.getScratch() && isEven(lines) && isEven(steps));

  isDense =
      kept && constantOf(kept.getMask()).value_or(0) &&
      lines.constantStride(kept.getAddress(), StrideAnalysis::Assumed) == bytesOf(type) &&
      steps.constantStride(kept.getAddress(), StrideAnalysis::Assumed) == bytesOf(type) * extent;
  for (LoadOp load : region->getOps<LoadOp>()) {
    Value address = probed.lookupOrDefault(load.getAddress());
    if (!streamed && !load.getScratch() && lines.varies(address) && steps.varies(address)) {
      streamed = load.getAddress();
      streamedBytes = accessBytes(load);
    }
  }
  bool moves = false;
  along->walk([&](Operation *op) {
    if (isa<LoadOp>(op)) {
      isAdjacentAcross &= spacingOf(op, lines) <= Spacing::Adjacent;
      isAdjacentAlong &= spacingOf(op, steps) <= Spacing::Adjacent;
      moves |= spacingOf(op, steps) == Spacing::Adjacent;
    } else if (std::optional<int64_t> divisor = divisorOf(op);
               divisor && along.getLength() % *divisor == 0 &&
               *divisor <= CostModel::kLongestPeriod &&
               steps.constantStride(op->getOperand(0), StrideAnalysis::Exact) == 1) {
      period = std::max(period, *divisor);
    }
  });
  isAdjacentAlong &= moves && period == 1;
}

void Factor::surveyMasks(DotOp dot, LoopOp outermost, LoopOp along, const IRMapping &probed) {
  Builder b(outermost);
  LinearTerms terms(along);
  unmasked = b.i64(dot.getExtents()[DotOp::Depth]);
  bool isMasked = false;
  for (LoadOp load : region->getOps<LoadOp>()) {
    Values remaining;
    // A load that is the same for each `k` may leave the loop, and then needs its mask.
    bool moves = terms.varies(probed.lookupOrDefault(load.getAddress()));
    for (Value condition : conjunctsOf(load.getMask())) {
      Value copy = probed.lookupOrDefault(condition);
      std::optional<Prefix> prefix =
          moves && terms.varies(copy) ? prefixOf(copy, terms) : std::nullopt;
      if (!prefix || !hoistValue(prefix->count, outermost) ||
          !hoistValue(prefix->limit, outermost)) {
        remaining.push_back(condition);
        continue;
      }
      unmasked =
          std::exchange(isMasked, true) ? b.minimum(unmasked, prefix->count, false) : prefix->count;
      if (isZeroUnless(yieldedBy(*region), condition))
        zeroFrom = prefix->limit;
    }
    remainingMasks[load] = remaining;
  }
}

Value Factor::element(Builder &b, Value batch, Value line, Value k, IRMapping &mapping) const {
  mapping = substitutes;
  mapping.map(region->getArguments(), ValueRange{batch, isLeft ? line : k, isLeft ? k : line});
  for (Operation &op : region->front().without_terminator())
    b.clone(op, mapping);
  return mapping.lookupOrDefault(result);
}

SetVector<Value> Factor::inputs() const {
  SetVector<Value> values;
  getUsedValuesDefinedAbove(*region, values);
  return values;
}

Factor Factor::with(const IRMapping &others) const {
  Factor other = *this;
  other.substitutes = others;
  other.unmasked = other.zeroFrom = nullptr;
  return other;
}

std::pair<Value, Value> Factor::runOf(Builder &b, Value batch, Value line) const {
  IRMapping mapping;
  element(b, batch, line, b.i64(0), mapping);
  Value isRead = b.boolean(true);
  for (Value condition : remainingMasks.lookup(runLoad))
    isRead = b.bitAnd(mapping.lookupOrDefault(condition), isRead);
  return {mapping.lookupOrDefault(LoadOp(runLoad).getAddress()), isRead};
}

Value Factor::maskedRunValue() const {
  return remainingMasks.lookup(runLoad).empty() ? Value() : LoadOp(runLoad).getOther();
}

Value Factor::inRun(Builder &b, Value start, Value k) const {
  LoadOp load = runLoad;
  Value address = b.add(start, b.mul(k, b.i64(accessBytes(load))));
  IRMapping mapping;
  mapping.map(load.getResult(), b.repeat(load, {address, b.boolean(true), load.getOther()}));
  for (Operation *op : conversion)
    b.clone(*op, mapping);
  return mapping.lookup(result);
}

bool Factor::isLoadedWhole() const {
  return conversion.size() <= 1 &&
         llvm::all_of(conversion, llvm::IsaPred<arith::ExtSIOp, arith::ExtUIOp>);
}

Factor Factor::unextended() const {
  Factor plain = *this;
  plain.result = LoadOp(runLoad).getResult();
  plain.type = plain.result.getType();
  plain.conversion.clear();
  return plain;
}

Value Factor::at(Builder &b, Value batch, Value line, Value k) const {
  IRMapping mapping;
  return element(b, batch, line, k, mapping);
}

Value Factor::streamedAt(Builder &b, Value line, Value k) const {
  IRMapping mapping;
  element(b, b.i64(0), line, k, mapping);
  return mapping.lookupOrDefault(streamed);
}

Value Factor::unmaskedAt(Builder &b, Value batch, Value line, Value k) const {
  IRMapping mapping;
  Value value = element(b, batch, line, k, mapping);
  for (const auto &[load, remaining] : remainingMasks) {
    auto copy = cast<LoadOp>(mapping.lookup(load));
    Builder at(copy);
    Value mask = at.boolean(true);
    for (Value condition : remaining)
      mask = at.bitAnd(mapping.lookupOrDefault(condition), mask);
    copy.getMaskMutable().assign(mask);
  }
  return value;
}

void keepBfloatFactors(DotOp dot) {
  if (!highHalfOf(yieldedBy(dot.getLhs())) || !highHalfOf(yieldedBy(dot.getRhs())))
    return;
  for (Region *region : {&dot.getLhs(), &dot.getRhs()}) {
    Operation *yield = region->front().getTerminator();
    Builder b(yield);
    yield->setOperand(0, b.bitcast(highHalfOf(yield->getOperand(0)), b.getBF16Type()));
  }
}

} // namespace mlir::trv
