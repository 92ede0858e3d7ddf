#include "Analysis/Masks.h"

namespace mlir::trv {

Conditions conjunctsOf(Value condition) {
  Conditions conjuncts;
  SmallPtrSet<Operation *, 4> opened;
  SmallVector<Value> pending{condition};
  while (!pending.empty()) {
    Value next = pending.pop_back_val();
    if (auto both = next.getDefiningOp<arith::AndIOp>()) {
      if (opened.insert(both).second)
        pending.append({both.getRhs(), both.getLhs()});
    } else if (constantOf(next).value_or(0) == 0) {
      conjuncts.insert(next);
    }
  }
  return conjuncts;
}

std::optional<Comparison> asComparison(Value condition, StrideAnalysis &analysis) {
  using P = arith::CmpIPredicate;
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare)
    return std::nullopt;
  auto isAny = [&](std::initializer_list<P> predicates) {
    return llvm::is_contained(predicates, compare.getPredicate());
  };
  bool swapped = analysis.varies(compare.getRhs());
  if (isAny({P::eq, P::ne}) || swapped == analysis.varies(compare.getLhs()))
    return std::nullopt;
  return Comparison{compare->getOperand(swapped), compare->getOperand(!swapped),
                    isAny({P::slt, P::sle, P::sgt, P::sge}),
                    isAny({P::slt, P::sgt, P::ult, P::ugt}),
                    isAny({P::slt, P::sle, P::ult, P::ule}) != swapped};
}

bool isPrefixMask(Value mask, StrideAnalysis &analysis) {
  return llvm::all_of(conjunctsOf(mask), [&](Value condition) {
    if (!analysis.varies(condition))
      return true;
    std::optional<Comparison> comparison = asComparison(condition, analysis);
    if (!comparison || !analysis.cannotWrap(comparison->counter))
      return false;
    int64_t step = *analysis.constantStride(comparison->counter, StrideAnalysis::Exact);
    return comparison->below ? step >= 0 : step <= 0;
  });
}

/// Whether each iteration of the analysis's loop runs `op` alike: as often, with the same indices.
static bool isAlwaysReached(Operation *op, StrideAnalysis &analysis) {
  for (Operation *outer = op->getParentOp(); outer != analysis.loop; outer = outer->getParentOp()) {
    auto inner = dyn_cast<LoopOp>(outer);
    if (!inner || analysis.varies(inner.getLower()) || analysis.varies(inner.getUpper()))
      return false;
  }
  return true;
}

bool hasEvenAddresses(Operation *access, StrideAnalysis &analysis) {
  Value address = addressOperand(access)->get();
  return analysis.isLinear(address, StrideAnalysis::Exact) ||
         (analysis.isLinear(address, StrideAnalysis::Assumed) &&
          isAlwaysReached(access, analysis) && isPrefixMask(maskOf(access), analysis));
}

} // namespace mlir::trv
