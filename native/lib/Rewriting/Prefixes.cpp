#include "Rewriting/Prefixes.h"

#include "Rewriting/Simplify.h"

namespace mlir::trv {

bool isAtMost(Value count, Value bound) {
  if (constantOf(count) && constantOf(bound))
    return uint64_t(*constantOf(count)) <= uint64_t(*constantOf(bound));
  auto least = count.getDefiningOp<arith::MinUIOp>();
  return isSameScalar(count, bound) ||
         (least && (isAtMost(least.getLhs(), bound) || isAtMost(least.getRhs(), bound)));
}

std::optional<Prefix> prefixOf(Value condition, LinearTerms &terms) {
  LoopOp loop = terms.loop;
  Builder b(loop);
  Value none = b.i64(0), all = b.i64(loop.getLength());
  if (!isInside(condition, loop)) {
    Value count = b.select(condition, all, none);
    return Prefix{count, count};
  }
  std::optional<Comparison> comparison = asComparison(condition, terms);
  if (!comparison || terms.constantStride(comparison->counter, StrideAnalysis::Exact) != 1 ||
      !terms.hasInvariantTerms(comparison->counter) || !hoistValue(comparison->bound, loop))
    return std::nullopt;
  Value bound = comparison->bound, first = terms.start(comparison->counter);
  hoistValue(first, loop);
  bool isSigned = comparison->isSigned, bounded = comparison->below;
  if (comparison->counter == loop.getIndex() && bounded && comparison->strict && !isSigned &&
      isAtMost(bound, all))
    return Prefix{bound, bound};

  auto stepsTo = [&](Value limit) {
    return b.convert(b.sub(b.maximum(limit, first, isSigned), first), b.getI64Type(), false);
  };
  Type type = first.getType();
  Value largest = b.integer(type, isSigned ? llvm::maxIntN(type.getIntOrFloatBitWidth()) : -1);
  Value last = b.i64(loop.getLength() - 1);
  bool cannotWrap = terms.cannotWrap(comparison->counter);
  auto withLimit = [&](Value count) {
    if (!bounded || cannotWrap)
      return Prefix{count, bounded ? count : all};
    Value wraps = b.compare(arith::CmpIPredicate::ult, stepsTo(largest), last);
    return Prefix{count, b.select(wraps, all, count)};
  };
  if (bounded && comparison->strict)
    return withLimit(b.minimum(stepsTo(bound), all, false));
  // A lower bound that holds at first goes on holding until the counter overflows.
  Value lastHolding = last;
  if (bounded || !cannotWrap)
    lastHolding = b.minimum(stepsTo(bounded ? bound : largest), last, false);
  Value count = b.add(lastHolding, b.i64(1));
  Value holds = terms.start(condition);
  hoistValue(holds, loop);
  return withLimit(b.select(holds, count, none));
}

Conditions maskConditions(Operation *scope) {
  Conditions conditions;
  scope->walk([&](Operation *op) {
    if (addressOperand(op))
      conditions.set_union(conjunctsOf(maskOf(op)));
    else if (auto branch = dyn_cast<scf::IfOp>(op); branch && hasOrderedEffect(op))
      conditions.set_union(conjunctsOf(branch.getCondition()));
  });
  return conditions;
}

void restateConditions(LoopOp loop, function_ref<Value(Builder &, Conditions)> restate) {
  loop.getBody()->walk([&](Operation *op) {
    if (isa<arith::AndIOp>(op))
      return;
    Builder b(op);
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get().getType().isInteger(1))
        if (Value replacement = restate(b, conjunctsOf(operand.get())))
          operand.set(replacement);
  });
}

void assumeConditions(LoopOp loop, const Conditions &holding) {
  if (holding.empty())
    return;
  restateConditions(loop, [&](Builder &b, Conditions conjuncts) -> Value {
    if (!conjuncts.remove_if([&](Value condition) { return holding.contains(condition); }))
      return nullptr;
    Value remaining = b.boolean(true);
    for (Value condition : conjuncts)
      remaining = b.bitAnd(condition, remaining);
    return remaining;
  });
}

void dropCoveredMasks(func::FuncOp kernel) {
  kernel.walk([](LoopOp loop) {
    if (loop.getCold() || loop.isWhole())
      return;
    LinearTerms terms(loop);
    Conditions covered = maskConditions(loop);
    covered.remove_if([&](Value condition) {
      std::optional<Prefix> prefix =
          terms.varies(condition) ? prefixOf(condition, terms) : std::nullopt;
      return !prefix || !isAtMost(loop.getUpper(), prefix->count);
    });
    assumeConditions(loop, covered);
  });
}

} // namespace mlir::trv
