#include "triton-riscv/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

void trv::buildVectorPipeline(OpPassManager &pm, const Target &target, bool remarks) {
  auto [scalable, bits, registers, half] = target;
  OpPassManager &kernel = pm.nest<func::FuncOp>();
  kernel.addPass(createPrepareBlocks({scalable, bits, registers, half, remarks}));
  kernel.addPass(createCarryBlocks());
  kernel.addPass(createFuse({scalable, bits, registers, half, remarks}));
  kernel.addPass(createPlaceBuffers());
  kernel.addPass(createScheduleNests({scalable, bits, registers, half, remarks}));
  kernel.addPass(createSplitLoops());
  kernel.addPass(createVectorize({scalable, bits, registers, half, remarks}));
}
