// The order of the groups of passes, and the names under which triton-riscv-opt offers it.
#include "triton-riscv/Pipelines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "triton-riscv/Blocks/Passes.h"
#include "triton-riscv/Dot/Passes.h"
#include "triton-riscv/Emit/Machine.h"
#include "triton-riscv/FrontEnd/Passes.h"
#include "triton-riscv/Fusion/Passes.h"
#include "triton-riscv/Loops/Passes.h"
#include "triton-riscv/Math/Passes.h"
#include "triton-riscv/Stock/Passes.h"
#include "triton-riscv/ToLLVM/Passes.h"
#include "triton-riscv/TritonToLinalg/Passes.h"
#include "triton-riscv/Vectorize/Passes.h"

using namespace mlir;
using namespace mlir::trv;

static void buildLinalgStage(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createExpandDescriptors()); // The backend has done so, but a file may have some.
  buildTritonToLinalgPipeline(
      pm, {options.fuseMultiplyAdd, options.checkBounds, options.translateAddresses});
}

namespace {

/// Becomes the options of any pass that has those of TargetPass.td.
struct OptionsFor {
  Target target;
  bool remarks;

  template <typename Options>
  operator Options() const {
    return {target.scalable,
            target.vectorBits,
            target.vectorRegisters,
            target.half,
            target.halfProducts,
            target.bfloatProducts,
            target.core,
            remarks};
  }
};

} // namespace

static void buildPrepareBlocks(OpPassManager &kernel, const OptionsFor &options) {
  if (!options.target.vectorBits)
    return;
  kernel.addPass(createReshapeInMemory());
  kernel.addPass(createJoinNeighbours());
  kernel.addPass(createCombinePairs());
  kernel.addPass(createReduceInsideLoops(options));
  kernel.addPass(createSplitExtremes());
  kernel.addPass(createReduceInChunks(options));
}

static void buildSplitLoops(OpPassManager &kernel) {
  kernel.addPass(createSplitAtMasks());
  kernel.addPass(createDropIdleUpdates());
  kernel.addPass(createSplitIntoRuns());
  kernel.addPass(createSeparateAddressTerms());
}

static void buildVectorize(OpPassManager &kernel, const OptionsFor &options) {
  kernel.addPass(createFoldUniformReductions());
  kernel.addPass(createLowerScalarScans());
  kernel.addPass(createDivideByReciprocals(options));
  kernel.addPass(createInterleaveRows(options));
  kernel.addPass(createWidenLoops(options));
  kernel.addPass(createStepPointers());
  kernel.addPass(createLowerScalarForms());
  kernel.addPass(createLoadScalarsEarly(options));
}

/// From Linalg on blocks to vector loops over memory and the arena.
static void buildOptimizer(OpPassManager &pm, const Target &target, bool remarks) {
  OptionsFor options{target, remarks};
  // Before the math passes, which then treat a factor's conversion like any other.
  pm.addNestedPass<func::FuncOp>(createWidenFactors(options));
  buildMathPipeline(pm, target, /*forOptimizer=*/true);
  OpPassManager &blocks = pm.nest<func::FuncOp>();
  buildPrepareBlocks(blocks, options);
  blocks.addPass(createCarryBlocks());
  blocks.addPass(createFuse(options));
  pm.addPass(createLockAtomics(options));
  pm.addPass(createLowerAtomics());
  OpPassManager &kernel = pm.nest<func::FuncOp>();
  kernel.addPass(createStoreDirectly());
  kernel.addPass(createUnrollPeriods(options));
  kernel.addPass(createNarrowIntegers());
  kernel.addPass(createLowerDots(options));
  kernel.addPass(createSinkSteps(options));
  kernel.addPass(createPlaceBuffers());
  kernel.addPass(createScheduleNests(options));
  buildSplitLoops(kernel);
  kernel.addPass(createPrefetchRows(options));
  kernel.addPass(createPrefetchNextProgram(options));
  buildVectorize(kernel, options);
  if (target.scalable)
    pm.addPass(createExpandRounding());
}

static void buildVectorStage(OpPassManager &pm, const PipelineOptions &options) {
  if (options.lowering == Lowering::Vector)
    return buildOptimizer(pm, options.target, options.remarks);
  buildMathPipeline(pm, options.target, /*forOptimizer=*/false);
  if (options.lowering == Lowering::Scalar)
    buildScalarPipeline(pm);
  else
    buildBuddyPipeline(pm, options.buddyOpt);
}

void trv::buildStagePipeline(OpPassManager &pm, Stage stage, const PipelineOptions &options) {
  if (stage == Stage::Linalg)
    buildLinalgStage(pm, options);
  else if (stage == Stage::Vector)
    buildVectorStage(pm, options);
  else if (stage == Stage::Llir)
    buildToLLVMPipeline(pm, options.target, options.symbol);
}

namespace {

namespace cl = llvm::cl;

struct WholePipelineOptions : PassPipelineOptions<WholePipelineOptions> {
  Option<std::string> march{*this, "march",
                            cl::desc("RISC-V ISA string (default: rv64gcv_zfh_zvfh_zba_zbb)")};
  Option<std::string> mcpu{*this, "mcpu", cl::desc("CPU name")};
  Option<std::string> triple{*this, "triple", cl::desc("Target triple, if not riscv64 Linux")};
  Option<bool> host{*this, "host", cl::desc("Compile for this machine's CPU")};
  Option<Lowering> lowering{
      *this, "lowering", cl::desc("How Linalg becomes loops"), cl::init(Lowering::Vector),
      cl::values(clEnumValN(Lowering::Vector, "vector", "our fusion and vectoriser"),
                 clEnumValN(Lowering::Scalar, "scalar", "stock scalar loops"),
                 clEnumValN(Lowering::Buddy, "buddy", "Buddy's passes"))};
  Option<std::string> buddyOpt{*this, "buddy-opt", cl::desc("Path of buddy-opt")};
  Option<bool> fpFusion{*this, "fp-fusion", cl::desc("Allow fused multiply-adds"), cl::init(true)};
  Option<Stage> from{*this, "from", cl::desc("The input's stage"), cl::init(Stage::Ttir),
                     cl::values(clEnumValN(Stage::Ttir, "ttir", "Triton IR"),
                                clEnumValN(Stage::Linalg, "linalg", "Linalg on tensors"),
                                clEnumValN(Stage::Vector, "vector", "loops"))};
  Option<Stage> to{*this, "to", cl::desc("The last stage"), cl::init(Stage::Llir),
                   cl::values(clEnumValN(Stage::Linalg, "linalg", "Linalg on tensors"),
                              clEnumValN(Stage::Vector, "vector", "loops"),
                              clEnumValN(Stage::Llir, "llvm", "the LLVM dialect"))};
};

/// Those of TargetPass.td, for a sequence of such passes.
struct SequenceOptions : PassPipelineOptions<SequenceOptions> {
  Option<bool> scalable{*this, "scalable", cl::init(true)};
  Option<unsigned> vectorBits{*this, "vector-bits", cl::init(256)};
  Option<unsigned> vectorRegisters{*this, "vector-registers", cl::init(32)};
  Option<bool> half{*this, "half", cl::init(true)};
  Option<bool> halfProducts{*this, "half-products", cl::init(true)};
  Option<bool> bfloatProducts{*this, "bfloat-products", cl::init(false)};
  Option<std::string> core{*this, "core", cl::init("generic")};
  Option<bool> remarks{*this, "remarks", cl::init(false)};

  OptionsFor forPasses() const {
    return {{scalable, vectorBits, vectorRegisters, half, halfProducts, bfloatProducts, core},
            remarks};
  }
};

/// These choose among upstream's ways to lower an access. Ours has one, which takes them all.
struct UpstreamOptions : PassPipelineOptions<UpstreamOptions> {
  Option<std::string> accessMode{*this, "structured-ldst-mode", cl::desc("Has no effect")};
  Option<bool> collapseShape{*this, "enable-collapse-shape", cl::desc("Has no effect")};
  Option<bool> gatherScatter{*this, "enable-make-gather-scatter", cl::desc("Has no effect")};
};

} // namespace

static void buildWholePipeline(OpPassManager &pm, const WholePipelineOptions &flags) {
  MachineRequest request;
  request.march = flags.march;
  request.mcpu = flags.mcpu;
  request.triple = flags.triple;
  request.host = flags.host;
  if (request.march.empty() && request.mcpu.empty() && !request.host)
    request.march = kDefaultIsa;
  // A pipeline's builder has no way to fail.
  Machine machine = llvm::ExitOnError("error: ")(Machine::create(request));

  PipelineOptions options;
  options.target = machine.target;
  options.lowering = flags.lowering;
  options.fuseMultiplyAdd = flags.fpFusion;
  options.buddyOpt = flags.buddyOpt;
  for (Stage stage : {Stage::Linalg, Stage::Vector, Stage::Llir})
    if (flags.from < stage && stage <= flags.to)
      buildStagePipeline(pm, stage, options);
}

/// A pipeline's builder is given the pass manager of the module, or that of a function.
static OpPassManager &onKernels(OpPassManager &pm) {
  return pm.getOpAnchorName() == func::FuncOp::getOperationName() ? pm : pm.nest<func::FuncOp>();
}

void trv::registerPipelines() {
  PassPipelineRegistration<SequenceOptions>(
      "trv-prepare-blocks", "The passes that restate reductions in the forms that vectorise",
      [](OpPassManager &pm, const SequenceOptions &options) {
        buildPrepareBlocks(onKernels(pm), options.forPasses());
      });
  PassPipelineRegistration<>("trv-split-loops",
                             "The passes that turn masks and wrapping indices into trip counts",
                             [](OpPassManager &pm) { buildSplitLoops(onKernels(pm)); });
  PassPipelineRegistration<SequenceOptions>("trv-vectorize",
                                            "The passes from scheduled loops to vector code",
                                            [](OpPassManager &pm, const SequenceOptions &options) {
                                              buildVectorize(onKernels(pm), options.forPasses());
                                            });
  PassPipelineRegistration<WholePipelineOptions>(
      "triton-riscv-pipeline", "The whole lowering, from Triton IR to the LLVM dialect",
      buildWholePipeline);
  PassPipelineRegistration<UpstreamOptions>(
      "triton-to-linalg-experimental",
      "Triton IR to Linalg, under the name that triton-shared gives it",
      [](OpPassManager &pm, const UpstreamOptions &) { buildLinalgStage(pm, {}); });
}
