#include "Loops/Splitting.h"
#include "triton-riscv/Loops/Passes.h"

#include "mlir/IR/Matchers.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SPLITLOOPS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

/// Drops `buffer[j] += 0`, which is what becomes of a masked sum past its mask.
void dropIdleUpdate(StoreOp store) {
  auto sum = store.getValue().getDefiningOp<arith::AddFOp>();
  auto load = (sum ? sum.getLhs() : store.getValue()).getDefiningOp<LoadOp>();
  auto loop = dyn_cast<LoopOp>(store->getParentOp());
  if (load && load.getScratch() && load.getAddress() == store.getAddress() && loop &&
      load->getParentOp() == loop &&
      (!sum || (load.getPlainSum() && matchPattern(sum.getRhs(), m_AnyZeroFloat()))))
    store.erase();
}

/// Restates each address as invariant terms plus 64-bit multiples of the indices. From here on no
/// pass assumes anything of an offset.
void separateAddressTerms(func::FuncOp kernel) {
  DenseMap<Operation *, LinearTerms> byLoop;
  kernel.walk([&](Operation *access) {
    OpOperand *address = addressOperand(access);
    if (!address)
      return;
    SmallVector<std::pair<Value, Value>> steps;
    for (auto loop = access->getParentOfType<LoopOp>(); loop;
         loop = loop->getParentOfType<LoopOp>()) {
      LinearTerms &terms = byLoop.try_emplace(loop, loop).first->second;
      if (hasEvenAddresses(access, terms)) {
        steps.emplace_back(loop.getIndex(), terms.stride(address->get()));
        address->set(terms.base(address->get()));
      }
    }
    Builder b(access);
    for (auto [index, stride] : llvm::reverse(steps))
      address->set(b.add(address->get(), b.mul(index, stride)));
  });
}

struct SplitLoops : impl::SplitLoopsBase<SplitLoops> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    dropCoveredMasks(kernel);
    splitAtMasks(kernel.getBody().front());
    simplify(kernel);
    kernel.walk(dropIdleUpdate);
    SmallVector<LoopOp> vectorLoops;
    kernel.walk([&](LoopOp loop) {
      if (loop.getVector())
        vectorLoops.push_back(loop);
    });
    for (LoopOp loop : vectorLoops) {
      splitAtWraps(loop);
      if (!loop.getCold())
        splitAtOverflows(loop);
    }
    separateAddressTerms(kernel);
    hoistInvariants(kernel, /*loads=*/false);
    simplify(kernel);
  }
};

} // namespace
} // namespace mlir::trv
