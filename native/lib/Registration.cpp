// Only what the pipelines use is registered: every compile pays for it at start-up.
#include "triton-riscv/Registration.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"
#include "triton-riscv/Blocks/Passes.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/Dot/Passes.h"
#include "triton-riscv/FrontEnd/Passes.h"
#include "triton-riscv/Fusion/Passes.h"
#include "triton-riscv/Loops/Passes.h"
#include "triton-riscv/Math/Passes.h"
#include "triton-riscv/Pipelines.h"
#include "triton-riscv/Stock/Passes.h"
#include "triton-riscv/ToLLVM/Passes.h"
#include "triton-riscv/TritonToLinalg/Passes.h"
#include "triton-riscv/Vectorize/Passes.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

void trv::registerDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect, LLVM::LLVMDialect,
                  linalg::LinalgDialect, math::MathDialect, memref::MemRefDialect, scf::SCFDialect,
                  tensor::TensorDialect, ub::UBDialect, vector::VectorDialect>();
  registry.insert<TrvDialect>();
  registerTritonDialects(registry);
  func::registerInlinerExtension(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
}

void trv::registerPasses() {
  registerPass([] { return createCanonicalizerPass(); });
  registerPass([] { return createCSEPass(); });
  registerPass([] { return createLoopInvariantCodeMotionPass(); });
  registerPass([] { return createSymbolDCEPass(); });
  registerPass([] { return createConvertVectorToLLVMPass(); });
  registerPass([] { return createSCFToControlFlowPass(); });
  registerPass([] { return createReconcileUnrealizedCastsPass(); });

  registerFrontEndPasses();
  registerTritonToLinalgPasses();
  registerMathPasses();
  registerStockPasses();
  registerBlocksPasses();
  registerFusionPasses();
  registerDotPasses();
  registerLoopsPasses();
  registerVectorizePasses();
  registerToLLVMPasses();
  registerPipelines();
}

void trv::printVersion(llvm::raw_ostream &out) {
  out << "triton-riscv " TRITON_RISCV_VERSION "\nLLVM version " LLVM_VERSION_STRING "\n";
}
