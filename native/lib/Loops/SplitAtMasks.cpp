#include "Loops/Splitting.h"
#include "Target/CostModel.h"
#include "triton-riscv/Loops/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {
namespace {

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
  Value count;
  bool exact = true, together = true;
  for (const Conditions &mask : masks)
    for (Value condition : mask) {
      if (prefixes.contains(condition) || (lanes && lanes->varies(condition)))
        continue;
      if (std::optional<Prefix> prefix = prefixOf(condition, terms)) {
        together &= !count || isSameScalar(count, prefix->count);
        count = together ? prefix->count : b.minimum(count, prefix->count, false);
        exact &= prefix->isExact();
        prefixes.insert(condition);
      }
    }
  auto shared = [](const Conditions &a, const Conditions &b) {
    return size_t(llvm::count_if(a, [&](Value condition) { return b.contains(condition); }));
  };
  // Past the count some prefix fails, and each of them if they all end together.
  size_t enough = together ? 1 : prefixes.size();
  auto isDecided = [&](const Conditions &mask) {
    return shared(mask, prefixes) == 0 || shared(mask, prefixes) >= enough;
  };
  if (prefixes.empty() ||
      (size > CostModel::kLongestCopiedBody && !(exact && llvm::all_of(masks, isDecided))))
    return;

  if (!loop.isWhole())
    count = b.maximum(b.minimum(count, loop.getUpper(), false), loop.getLower(), false);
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
        return shared(conjuncts, failing) >= enough ? at.boolean(false) : nullptr;
      });
  }
  assumeConditions(loop, prefixes);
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

#define GEN_PASS_DEF_SPLITATMASKS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

struct SplitAtMasks : impl::SplitAtMasksBase<SplitAtMasks> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    dropCoveredMasks(kernel);
    splitAtMasks(kernel.getBody().front());
    simplify(kernel);
  }
};

} // namespace
} // namespace mlir::trv
