#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"
#include "triton-riscv/Dialect/Triton/Ops.h"
#include "triton-riscv/Dialect/TritonGPU/Ops.h"
#include "triton-riscv/TritonToLinalg/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_LIFTBRANCHES
#include "triton-riscv/TritonToLinalg/Passes.h.inc"

namespace {

/// The stock pass lifts only `func.func`, and branches also occur in `tt.map_elementwise`.
struct LiftBranches : impl::LiftBranchesBase<LiftBranches> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    ControlFlowToSCFTransformation transformation;
    getOperation().walk([&](Region *region) {
      if (region->getBlocks().size() < 2)
        return;
      (void)eraseUnreachableBlocks(rewriter, *region);
      DominanceInfo dominance;
      if (failed(transformCFGToSCF(*region, transformation, dominance)))
        signalPassFailure();
    });
  }
};

} // namespace

void registerTritonDialects(DialectRegistry &registry) {
  registry
      .insert<tt::TritonDialect, ttg::TritonGPUDialect, arith::ArithDialect, cf::ControlFlowDialect,
              LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect, ub::UBDialect>();
}

void buildTritonToLinalgPipeline(OpPassManager &pm, const TritonToLinalgOptions &options) {
  pm.addPass(createLiftBranches());
  pm.addPass(createFlattenBranches());
  pm.addPass(createUnifySigns());
  pm.addPass(createMarkWaits());
  pm.addPass(createTritonToLinalg(options));
}

} // namespace mlir::trv
