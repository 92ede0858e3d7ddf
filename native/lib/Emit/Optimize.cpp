// LLVM's middle end.
#include "Tuning.h"
#include "triton-riscv/Emit/Emit.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/RISCVTargetParser.h"

using namespace llvm;

static void setUnlessGiven(ArrayRef<mlir::trv::LlvmOption> options) {
  for (auto [name, value] : options)
    if (cl::Option *option = cl::getRegisteredOptions().lookup(name);
        option && !option->getNumOccurrences())
      option->addOccurrence(0, name, value);
}

void mlir::trv::tuneLlvm(const Machine &machine) {
  setUnlessGiven(kCommonOptions);
  if (machine.backEnd->getTargetTriple().isRISCV())
    setUnlessGiven(kRiscvOptions);
}

void mlir::trv::setMachine(Module &module, const Machine &machine) {
  constexpr unsigned kMaximumVlen = 65536;
  const TargetMachine &backEnd = *machine.backEnd;
  LLVMContext &context = module.getContext();
  module.setTargetTriple(backEnd.getTargetTriple());
  module.setDataLayout(backEnd.createDataLayout());
  module.setModuleFlag(Module::Min, "PIC Level", PICLevel::BigPIC);
  if (StringRef abi = backEnd.Options.MCOptions.ABIName; !abi.empty())
    module.setModuleFlag(Module::Error, "target-abi", MDString::get(context, abi));

  for (Function &function : module) {
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", backEnd.getTargetCPU());
    function.addFnAttr("target-features", backEnd.getTargetFeatureString());
    if (!machine.tuneCpu.empty())
      function.addFnAttr("tune-cpu", machine.tuneCpu);
    if (machine.target.scalable)
      function.addFnAttr(llvm::Attribute::getWithVScaleRangeArgs(
          context, machine.minimumVlen / RISCV::RVVBitsPerBlock,
          kMaximumVlen / RISCV::RVVBitsPerBlock));
  }
}

Error mlir::trv::optimize(Module &module, const Machine &machine, StringRef passes) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  // These serve --print-after-all and its kin.
  PassInstrumentationCallbacks callbacks;
  StandardInstrumentations instrumentations(module.getContext(), /*DebugLogging=*/false);
  instrumentations.registerCallbacks(callbacks, &modules);

  PassBuilder builder(machine.backEnd.get(), PipelineTuningOptions(), std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  ModulePassManager manager;
  if (Error error = builder.parsePassPipeline(manager, passes.empty() ? kLlvmPasses : passes))
    return error;
  manager.run(module, modules);
  return Error::success();
}
