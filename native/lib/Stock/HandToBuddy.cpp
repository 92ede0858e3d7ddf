// Buddy is built against an LLVM of its own, so it runs as another process and we exchange text.

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Parser/Parser.h"
#include "triton-riscv/Stock/Passes.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

namespace mlir::trv {

#define GEN_PASS_DEF_RUNBUDDY
#define GEN_PASS_DEF_WITHHOLDFROMBUDDY
#include "triton-riscv/Stock/Passes.h.inc"

/// Buddy's reductions and narrow matrix products are reported to be wrong. Booleans are bytes in a
/// memref but bits in a vector, and only a body without effects may run several lanes at once.
static bool suitsBuddy(linalg::LinalgOp op) {
  auto holds = [](unsigned bits, bool isFloat) {
    return [=](Type buffer) {
      Type element = getElementTypeOrSelf(buffer);
      return isa<FloatType>(element) == isFloat && element.getIntOrFloatBitWidth() == bits;
    };
  };
  if (isa<linalg::MatmulOp>(op))
    return llvm::all_of(op->getOperandTypes(), holds(32, true)) ||
           llvm::all_of(op->getOperandTypes(), holds(64, true));
  return op.getNumReductionLoops() == 0 && op.getNumLoops() > 0 &&
         llvm::none_of(op->getOperandTypes(), holds(1, false)) &&
         llvm::all_of(*op.getBlock(), [](Operation &inner) {
           return inner.getNumRegions() == 0 && isMemoryEffectFree(&inner);
         });
}

namespace {

struct WithholdFromBuddy : impl::WithholdFromBuddyBase<WithholdFromBuddy> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](linalg::LinalgOp op) {
      if (!op.hasPureBufferSemantics() || suitsBuddy(op))
        return;
      rewriter.setInsertionPoint(op);
      if (succeeded(linalg::linalgOpToLoops(rewriter, op)))
        rewriter.eraseOp(op);
    });
  }
};

struct RunBuddy : impl::RunBuddyBase<RunBuddy> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(exchange(getOperation())))
      signalPassFailure();
  }

  LogicalResult exchange(ModuleOp module) {
    Location loc = module.getLoc();
    if (program.empty())
      return emitError(loc, "the buddy lowering needs the path of buddy-opt");
    SmallString<128> input, output;
    int descriptor;
    std::error_code error = llvm::sys::fs::createTemporaryFile("buddy", "mlir", descriptor, input);
    if (!error)
      error = llvm::sys::fs::createTemporaryFile("buddy", "mlir", output);
    llvm::FileRemover removeInput(input), removeOutput(output);
    if (error)
      return emitError(loc, "cannot make a file for buddy-opt: ") << error.message();
    {
      llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
      // Custom forms change between releases of MLIR, and the generic one does not.
      module.print(stream, OpPrintingFlags().enableDebugInfo().printGenericOpForm());
    }

    std::string reason;
    int status = llvm::sys::ExecuteAndWait(
        program,
        {program, input, "--lower-linalg-to-vir", "--lower-vir-to-vector=vector-width=16", "--cse",
         "--mlir-print-debuginfo", "--mlir-print-op-generic", "-o", output},
        std::nullopt, {}, 0, 0, &reason);
    if (status != 0)
      return emitError(loc) << program << " failed: "
                            << (reason.empty() ? "exit status " + std::to_string(status) : reason);

    OwningOpRef<ModuleOp> result = parseSourceFile<ModuleOp>(output, &getContext());
    if (!result || result->getBody()->empty())
      return emitError(loc) << "cannot read a kernel in what " << program << " wrote";
    module.getBodyRegion().takeBody(result->getBodyRegion());
    return success();
  }
};

} // namespace
} // namespace mlir::trv
