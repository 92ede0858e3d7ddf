// MLIR's canonicaliser, and the folds that it cannot find in the Triton dialect.
#include "Folds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "triton-riscv/FrontEnd/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FOLDTRITON
#include "triton-riscv/FrontEnd/Passes.h.inc"

namespace {

struct FoldTriton : impl::FoldTritonBase<FoldTriton> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    for (RegisteredOperationName name : getContext().getRegisteredOperations())
      if (isa<arith::ArithDialect, scf::SCFDialect>(name.getDialect()))
        name.getCanonicalizationPatterns(patterns, &getContext());
    rewriteWithFolds(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace mlir::trv
