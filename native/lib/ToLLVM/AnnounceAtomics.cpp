#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_ANNOUNCEATOMICS
#include "triton-riscv/ToLLVM/Passes.h.inc"

namespace {

struct AnnounceAtomics : impl::AnnounceAtomicsBase<AnnounceAtomics> {
  void runOnOperation() override {
    for (auto kernel : to_vector(getOperation().getOps<func::FuncOp>())) {
      bool writes = false, asks = false;
      kernel.walk([&](Operation *op) {
        auto call = dyn_cast<LLVM::CallOp>(op);
        writes |= writesAtomically(op);
        asks |= call && call.getCallee() == kTakeCells;
      });
      if (!writes || asks)
        continue;
      auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
      callRuntime(b, "triton_riscv_share_cells");
    }
  }
};

} // namespace
} // namespace mlir::trv
