#include "Dot/Steps/Lookahead.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Dot/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOWERDOTS
#include "triton-riscv/Dot/Passes.h.inc"

namespace {

/// One way to compute a dot, and what builds the test of whether it applies at run time.
struct Strategy {
  std::function<Value(Builder &)> applies;
  std::function<void(Builder &)> emit;
};

std::optional<Strategy> onMatrixUnit(const Product &product, const CostModel &cpu) {
  if (!suitsMatrixUnit(product, cpu))
    return std::nullopt;
  Builder before(product.steps ? scf::ForOp(product.steps).getOperation()
                               : DotOp(product.dot).getOperation());
  Value hasUnit = HasMatrixUnitOp::create(before, before.getI1Type(), cpu.vectorBits);
  return Strategy{[=](Builder &) { return hasUnit; },
                  [=, &cpu](Builder &b) { emitMatrixProducts(b, product, hasUnit, cpu); }};
}

/// Does without packing the right factor, for a few rows. A kernel pads those to its block, so how
/// many are live is mostly known only at run time.
std::optional<Strategy> forFewRows(const Product &product, const CostModel &cpu) {
  const Factor &left = product.left, &right = product.right;
  bool isInner = cpu.vectorBits && right.isAdjacentAlong &&
                 (!right.isAdjacentAcross || right.extent == 1) &&
                 product.depth() >= CostModel::kShortestRun;
  if ((right.isAtHand && right.isAdjacentAcross && !isInner) ||
      (product.isTransposed && !isInner && !right.isAdjacentAcross))
    return std::nullopt;
  int64_t most =
      CostModel::mostRowsUnpacked(right.isComputed || !(isInner || right.isAdjacentAcross));
  if (isInner && !right.isComputed)
    most = CostModel::mostInnerProducts(product.depth());
  bool mayBePadded = product.isTransposed ? left.extent <= CostModel::kMostPaddedColumns
                                          : isInner || left.extent <= CostModel::kMostPaddedRows;
  if (std::optional<int64_t> rows = constantOf(left.live); rows ? *rows > most : !mayBePadded)
    return std::nullopt;
  auto applies = [&left, most](Builder &b) {
    return left.extent <= most ? b.boolean(true)
                               : b.compare(arith::CmpIPredicate::ule, left.live, b.i64(most));
  };
  if (isInner)
    return Strategy{applies, [=, &cpu](Builder &b) { emitInnerProducts(b, product, most, cpu); }};
  return Strategy{applies, [=, &cpu](Builder &b) { emitDirectProducts(b, product, cpu); }};
}

/// Takes the first of `strategies` that applies, or else packs.
void emitChoice(Builder &b, ArrayRef<std::optional<Strategy>> strategies, const Product &product,
                const CostModel &cpu) {
  if (strategies.empty())
    return emitPackedProducts(b, product, cpu);
  auto others = [&] { return emitChoice(b, strategies.drop_front(), product, cpu), Values(); };
  if (const std::optional<Strategy> &first = strategies.front())
    b.branch(first->applies(b), [&] { return first->emit(b), Values(); }, others);
  else
    others();
}

void lower(DotOp dot, const CostModel &cpu) {
  if (cpu.bfloatProducts)
    keepBfloatFactors(dot);
  Factor left(dot, /*isLeft=*/true), right(dot, /*isLeft=*/false);
  if (cpu.prefetches())
    for (Factor *factor : {&left, &right})
      foreseeNextStep(dot, *factor);
  scf::ForOp steps = accumulatingLoop(dot);
  SmallVector<ResultBlock> results;
  // Beside large sums, the results would only push those out.
  int64_t sums = left.extent * right.extent * bytesOf(dot.getSumType());
  if (steps && cpu.prefetches() && cpu.fitsSecondCache(4 * sums))
    results = foreseeResults(dot, steps);
  Product product{dot, left, right, steps, steps && leavesMemoryAlone(steps), results};
  // The cheapest first.
  std::optional<Strategy> strategies[] = {onMatrixUnit(product, cpu), forFewRows(product, cpu),
                                          forFewRows(product.transposed(), cpu)};
  Builder b(dot);
  emitChoice(b, strategies, product, cpu);
  dot.erase();
}

struct LowerDots : TargetPass<impl::LowerDotsBase<LowerDots>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    bool changed = false;
    getOperation().walk([&](DotOp dot) {
      lower(dot, costModel());
      changed = true;
    });
    if (changed)
      simplify(getOperation());
  }
};

} // namespace
} // namespace mlir::trv
