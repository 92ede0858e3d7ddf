#include "Rewriting/Guesses.h"
#include "Rewriting/LinearTerms.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_PREFETCHNEXTPROGRAM
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

/// The greater is the better to prefetch in. A pass that stores has the memory busy already.
std::pair<bool, size_t> workOf(LoopOp loop) {
  auto isWork = [](Operation &op) {
    return addressOperand(&op) || llvm::any_of(op.getResultTypes(), llvm::IsaPred<FloatType>);
  };
  return {llvm::all_of(loop.getOps<StoreOp>(), [](StoreOp store) { return store.getScratch(); }),
          llvm::count_if(*loop.getBody(), isWork)};
}

struct PrefetchNextProgram : TargetPass<impl::PrefetchNextProgramBase<PrefetchNextProgram>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    CostModel cpu = costModel();
    // The passes over a row, but for what lies past its mask.
    auto passes =
        llvm::filter_to_vector(kernel.getBody().front().getOps<LoopOp>(), [](LoopOp loop) {
          return loop.getVector() && !loop.getCold() && constantOf(loop.getLower()) == 0;
        });
    if (!cpu.prefetches() || passes.size() < 2)
      return;
    LoopOp first = passes.front(), busiest;
    for (LoopOp loop : llvm::drop_begin(passes))
      if (loop.getExtent() == first.getExtent() && (!busiest || workOf(loop) > workOf(busiest)))
        busiest = loop;
    if (!busiest)
      return;

    LinearTerms terms(first);
    SmallVector<LoadOp> loads = llvm::filter_to_vector(first.getOps<LoadOp>(), [&](LoadOp load) {
      return !load.getScratch() &&
             terms.constantStride(load.getAddress(), StrideAnalysis::Exact) == accessBytes(load);
    });
    int64_t bytes = 0;
    for (LoadOp load : loads)
      bytes += accessBytes(load) * int64_t(first.getExtent());
    // This row, its copy and the next must all stay in the first cache.
    if (!cpu.fitsFirstCache(4 * bytes))
      return;
    Builder b(busiest);
    for (LoadOp load : loads) {
      Value start = terms.start(load.getAddress());
      Value later = hoistValue(start, first) ? inNextProgram(b, start) : start;
      if (later == start)
        continue;
      Builder at(&busiest.getBody()->front());
      Value along = at.mul(busiest.getIndex(), at.i64(accessBytes(load)));
      PrefetchOp::create(at, at.add(later, along), at.getI64IntegerAttr(accessBytes(load)));
    }
    simplify(kernel);
  }
};

} // namespace
} // namespace mlir::trv
