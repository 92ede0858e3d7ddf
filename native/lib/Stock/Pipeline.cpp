#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "triton-riscv/Stock/Passes.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {

/// To Linalg on memrefs, in upstream's dialects only.
static void bufferize(OpPassManager &pm) {
  pm.addPass(createLowerAtomics());
  pm.addPass(createCarryInBuffers());
  pm.addPass(createExpandToLoops());
  pm.addPass(bufferization::createOneShotBufferizePass());
  pm.addPass(createLowerScalarAccess());
}

void buildScalarPipeline(OpPassManager &pm) {
  bufferize(pm);
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addPass(createAllocateInArena());
  pm.addPass(createLowerAffinePass());
}

void buildBuddyPipeline(OpPassManager &pm, StringRef buddyOpt) {
  bufferize(pm);
  pm.addPass(createWithholdFromBuddy());
  pm.addPass(createRunBuddy({buddyOpt.str()}));
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addPass(createAllocateInArena());
  pm.addPass(createConvertVectorToSCFPass());
  pm.addPass(memref::createExpandStridedMetadataPass());
  pm.addPass(createLowerAffinePass());
}

} // namespace mlir::trv
