#include "Loops/Splitting.h"
#include "Target/CostModel.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {
namespace {

/// A condition holds for the first `count` iterations; if `exact`, for no others.
struct Prefix {
  Value count;
  bool exact;
};

std::optional<Prefix> prefixOf(Value condition, LinearTerms &terms) {
  LoopOp loop = terms.loop;
  Builder b(loop);
  Value none = b.i64(0), all = b.i64(loop.getLength());
  if (!isInside(condition, loop))
    return Prefix{b.select(condition, all, none), true};
  std::optional<Comparison> comparison = asComparison(condition, terms);
  if (!comparison || terms.constantStride(comparison->counter, StrideAnalysis::Exact) != 1 ||
      !terms.hasInvariantTerms(comparison->counter) || !hoistValue(comparison->bound, loop))
    return std::nullopt;
  Value bound = comparison->bound, first = terms.start(comparison->counter);
  hoistValue(first, loop);
  bool isSigned = comparison->isSigned, bounded = comparison->below;
  bool cannotWrap = terms.cannotWrap(comparison->counter);

  auto stepsTo = [&](Value limit) {
    return b.convert(b.sub(b.maximum(limit, first, isSigned), first), b.getI64Type(), false);
  };
  if (bounded && comparison->strict)
    return Prefix{b.minimum(stepsTo(bound), all, false), cannotWrap};
  // A lower bound that holds at first goes on holding until the counter overflows.
  Type type = first.getType();
  Value limit = bounded
                    ? bound
                    : b.integer(type, isSigned ? llvm::maxIntN(type.getIntOrFloatBitWidth()) : -1);
  Value last = b.i64(loop.getLength() - 1);
  if (bounded || !cannotWrap)
    last = b.minimum(stepsTo(limit), last, false);
  Value count = b.add(last, b.i64(1));
  Value holds = terms.start(condition);
  hoistValue(holds, loop);
  return Prefix{b.select(holds, count, none), bounded && cannotWrap};
}

/// Lets `restate` replace each condition that something in `loop` acts on.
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

/// Leaves `loop` with the iterations in which all its prefix masks hold, and adds one for the rest.
void splitLoop(LoopOp loop, StrideAnalysis *lanes) {
  LinearTerms terms(loop);
  SmallVector<Conditions> masks;
  unsigned size = 0;
  loop.getBody()->walk([&](Operation *op) {
    ++size;
    if (addressOperand(op))
      masks.push_back(conjunctsOf(maskOf(op)));
  });

  Builder b(loop);
  Conditions prefixes;
  Value count = loop.getUpper();
  bool exact = true;
  for (const Conditions &mask : masks)
    for (Value condition : mask) {
      if (prefixes.contains(condition) || (lanes && lanes->varies(condition)))
        continue;
      if (std::optional<Prefix> prefix = prefixOf(condition, terms)) {
        count = prefixes.empty() ? prefix->count : b.minimum(count, prefix->count, false);
        exact &= prefix->exact;
        prefixes.insert(condition);
      }
    }
  auto shared = [](const Conditions &a, const Conditions &b) {
    return size_t(llvm::count_if(a, [&](Value condition) { return b.contains(condition); }));
  };
  auto isDecided = [&](const Conditions &mask) {
    return shared(mask, prefixes) % prefixes.size() == 0;
  };
  if (prefixes.empty() ||
      (size > CostModel::kLongestCopiedBody && !(exact && llvm::all_of(masks, isDecided))))
    return;

  if (constantOf(count) != loop.getLength()) {
    b.setInsertionPointAfter(loop);
    IRMapping mapping;
    auto rest = cast<LoopOp>(b.clone(*loop, mapping));
    loop->replaceAllUsesWith(rest);
    rest.getInitialMutable().assign(loop.getResults());
    rest.getLowerMutable().assign(count);
    loop.getUpperMutable().assign(count);
    Conditions failing;
    for (Value condition : prefixes)
      failing.insert(mapping.lookupOrDefault(condition));
    if (exact)
      restateConditions(rest, [&](Builder &at, const Conditions &conjuncts) {
        return shared(conjuncts, failing) == failing.size() ? at.boolean(false) : nullptr;
      });
  }
  restateConditions(loop, [&](Builder &at, Conditions conjuncts) -> Value {
    if (!conjuncts.remove_if([&](Value condition) { return prefixes.contains(condition); }))
      return nullptr;
    Value remaining = at.boolean(true);
    for (Value condition : conjuncts)
      remaining = at.bitAnd(condition, remaining);
    return remaining;
  });
}

/// Only the first part of a loop is split further, so code grows with the rank, not exponentially.
void splitNests(Block &block, StrideAnalysis *lanes) {
  for (Operation *op : to_vector(llvm::make_pointer_range(block))) {
    auto loop = dyn_cast<LoopOp>(op);
    if (loop && loop.getCold())
      continue;
    if (loop)
      splitLoop(loop, lanes);
    std::optional<StrideAnalysis> own;
    if (loop && loop.getVector())
      own.emplace(loop);
    for (Region &region : op->getRegions())
      for (Block &nested : region)
        splitNests(nested, own ? &*own : lanes);
  }
}

} // namespace

void splitAtMasks(Block &block) { splitNests(block, nullptr); }

} // namespace mlir::trv
