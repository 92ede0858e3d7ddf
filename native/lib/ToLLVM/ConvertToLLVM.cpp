// Upstream's conversions, all in one walk over the module.
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_CONVERTTOLLVM
#include "triton-riscv/ToLLVM/Passes.h.inc"
} // namespace mlir::trv

using namespace mlir;

/// LLVM has no intrinsic for these, or upstream's conversion is an inexact formula.
static bool needsLibm(Operation *op) {
  return isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp, math::ErfOp, math::ErfcOp,
             math::ExpM1Op, math::Log1pOp>(op);
}

static LogicalResult callLibm(ModuleOp module) {
  if (!module
           .walk([](Operation *op) {
             return needsLibm(op) ? WalkResult::interrupt() : WalkResult::advance();
           })
           .wasInterrupted())
    return success();
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *op) { return !needsLibm(op); });
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  return applyPartialConversion(module, target, std::move(patterns));
}

/// Inside the loop over programs, a stack slot would be allocated again for each of them.
static void hoistStackSlots(LLVM::LLVMFuncOp function) {
  function.walk([&](LLVM::AllocaOp slot) {
    if (!matchPattern(slot.getArraySize(), m_Constant()))
      return;
    auto builder = OpBuilder::atBlockBegin(&function.front());
    Operation *size = builder.clone(*slot.getArraySize().getDefiningOp());
    slot.getArraySizeMutable().assign(size->getResult(0));
    slot->moveAfter(size);
  });
}

namespace {

struct ConvertToLLVM : trv::impl::ConvertToLLVMBase<ConvertToLLVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(callLibm(module)))
      return signalPassFailure();

    LLVMTypeConverter converter(&getContext());
    RewritePatternSet patterns(&getContext());
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    if (failed(applyPartialConversion(module, LLVMConversionTarget(getContext()),
                                      std::move(patterns))))
      return signalPassFailure();
    for (auto function : module.getOps<LLVM::LLVMFuncOp>())
      hoistStackSlots(function);
  }
};

} // namespace
