#include "Analysis/Operations.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_DROPIDLEUPDATES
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

struct DropIdleUpdates : impl::DropIdleUpdatesBase<DropIdleUpdates> {
  void runOnOperation() override { getOperation().walk(dropIdleUpdate); }
};

} // namespace
} // namespace mlir::trv
