// One kernel from any stage to any later one, in one process.
#include "triton-riscv/Emit/Compile.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "triton-riscv/Diagnostics.h"
#include "triton-riscv/Emit/Emit.h"
#include "triton-riscv/Registration.h"
#include "triton-riscv/SourceLocation.h"
#include "triton-riscv/ToLLVM/Passes.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/thread.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::trv;

static StringRef extension(Stage stage) {
  constexpr const char *names[] = {"ttir", "linalg", "vector", "llir", "asm", "o"};
  return names[static_cast<int>(stage)];
}

static llvm::Error writeFile(StringRef path, StringRef contents) {
  llvm::Error error = llvm::writeToOutput(path, [&](raw_ostream &out) {
    out << contents;
    return llvm::Error::success();
  });
  if (!error)
    return error;
  return llvm::createStringError("cannot write " + path + ": " +
                                 errorToErrorCode(std::move(error)).message());
}

namespace {

class Compiler {
public:
  explicit Compiler(const CompileJob &job) : job(job), messages(!job.diagnostics.empty()) {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) { report(diagnostic); });
    // Left to itself, LLVM prints an error and exits.
    llvmContext.setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo *info, void *self) {
          static_cast<Compiler *>(self)->report(*info);
        },
        this, /*RespectFilters=*/true);
  }

  LogicalResult run() {
    LogicalResult result = runStages();
    if (job.diagnostics.empty())
      return result;
    if (llvm::Error error = writeFile(job.diagnostics, messages.toJson())) {
      llvm::errs() << "error: " << toString(std::move(error)) << "\n";
      return failure();
    }
    return result;
  }

private:
  LogicalResult runStages() {
    if (std::error_code error = llvm::sys::fs::create_directories(job.outputDir))
      return fail("cannot create " + job.outputDir + ": " + error.message());
    if (failed(openPassDump()) || failed(read()))
      return failure();
    for (Stage stage : {Stage::Linalg, Stage::Vector, Stage::Llir, Stage::Asm, Stage::Object})
      if (job.from < stage && stage <= job.to &&
          (failed(advanceTo(stage)) || failed(write(extension(stage), text))))
        return failure();
    return write("json", info.toJson());
  }

  void report(Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark || job.remarks)
      messages.add(diagnostic, fullPaths);
  }

  void report(const llvm::DiagnosticInfo &info) {
    std::string lines;
    llvm::raw_string_ostream out(lines);
    llvm::DiagnosticPrinterRawOStream printer(out);
    out << llvm::LLVMContext::getDiagnosticMessagePrefix(info.getSeverity()) << ": ";
    info.print(printer);
    messages.add(info.getSeverity() == llvm::DS_Error ? DiagnosticSeverity::Error
                                                      : DiagnosticSeverity::Warning,
                 lines + "\n");
  }

  LogicalResult fail(const Twine &reason) {
    messages.add(DiagnosticSeverity::Error, ("error: " + reason + "\n").str());
    return failure();
  }

  LogicalResult fail(llvm::Error error) { return fail(toString(std::move(error))); }

  LogicalResult openPassDump() {
    if (job.passDump.empty())
      return success();
    std::error_code error;
    passDump.emplace(job.passDump, error);
    // What precedes a crash matters most.
    passDump->SetUnbuffered();
    return error ? fail("cannot write " + job.passDump + ": " + error.message()) : success();
  }

  LogicalResult read() {
    auto file = llvm::MemoryBuffer::getFileOrSTDIN(job.input);
    if (!file)
      return fail("cannot read " + job.input + ": " + file.getError().message());
    StringRef contents = (*file)->getBuffer();
    contents.consume_front("\xEF\xBB\xBF");
    text = contents.str();
    textName = job.input;
    if (job.from < Stage::Llir) {
      module = parseSourceString<ModuleOp>(text, &context, job.input);
      if (module)
        fullPaths = shortenSourcePaths(*module, job.sourceRoots);
      return success(static_cast<bool>(module));
    }
    if (job.from == Stage::Llir && failed(parseLlvmIr()))
      return failure();
    std::optional<KernelInfo> found = KernelInfo::findIdent(text);
    if (!found)
      return fail(job.input + " lacks the 'triton-riscv-kernel/1 ...' ident that describes the "
                              "kernel; keep that line from the generated file");
    info = *found;
    return success();
  }

  LogicalResult parseLlvmIr() {
    llvm::SMDiagnostic problem;
    llvmModule = llvm::parseAssembly({text, textName}, problem, llvmContext);
    if (!llvmModule) {
      std::string lines;
      llvm::raw_string_ostream out(lines);
      problem.print(nullptr, out, /*ShowColors=*/false);
      messages.add(DiagnosticSeverity::Error, lines);
      return failure();
    }
    const llvm::Triple &made = llvmModule->getTargetTriple();
    const llvm::Triple &wanted = job.machine.backEnd->getTargetTriple();
    if (!made.str().empty() && made.getArch() != wanted.getArch())
      return fail(job.input + " is for " + made.str() + ", but the target is " + wanted.str());
    return prepareLlvmIr();
  }

  LogicalResult prepareLlvmIr() {
    std::string problems;
    llvm::raw_string_ostream out(problems);
    if (llvm::verifyModule(*llvmModule, &out))
      return fail("invalid LLVM IR: " + problems);
    setMachine(*llvmModule, job.machine);
    return success();
  }

  LogicalResult advanceTo(Stage stage) {
    if (stage == Stage::Asm)
      return take(emitAssembly(*llvmModule, job.machine), stage);
    if (stage == Stage::Object) {
      if (job.remarks)
        reportSpills(text, context);
      return take(assemble({text, textName}, job.machine), stage);
    }
    if (stage == Stage::Llir)
      return success(succeeded(describe()) && succeeded(runPasses(stage)) &&
                     succeeded(translate()));
    if (failed(runPasses(stage)) || failed(describe()))
      return failure();
    text.clear();
    llvm::raw_string_ostream out(text);
    module->print(out, OpPrintingFlags().enableDebugInfo().assumeVerified());
    return success();
  }

  LogicalResult take(llvm::Expected<std::string> result, Stage stage) {
    if (!result)
      return fail(result.takeError());
    text = std::move(*result);
    textName = pathOf(extension(stage));
    return success();
  }

  LogicalResult describe() {
    FailureOr<KernelInfo> described = describeKernel(*module, job.pipeline.symbol);
    if (succeeded(described))
      info = *described;
    return described;
  }

  LogicalResult runPasses(Stage stage) {
    PassManager pm(&context, ModuleOp::getOperationName(), PassManager::Nesting::Implicit);
    // The optimiser's facts are gone by the end of its stage, so each pass is held to them.
    pm.enableVerifier(job.verifyEach ||
                      (stage == Stage::Vector && job.pipeline.lowering == Lowering::Vector));
    if (failed(applyPassManagerCLOptions(pm)))
      return failure();
    applyDefaultTimingPassManagerCLOptions(pm);
    if (passDump) {
      auto always = [](Pass *, Operation *) { return true; };
      pm.enableIRPrinting(always, always, /*printModuleScope=*/true,
                          /*printAfterOnlyOnChange=*/false, /*printAfterOnlyOnFailure=*/false,
                          *passDump, OpPrintingFlags());
    }
    buildStagePipeline(pm, stage, job.pipeline);
    return success(succeeded(pm.run(*module)) && succeeded(verify(*module)));
  }

  LogicalResult translate() {
    // Translation takes default alignments from the layout.
    std::string layout = job.machine.backEnd->createDataLayout().getStringRepresentation();
    (*module)->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                       StringAttr::get(&context, layout));
    llvmModule = translateModuleToLLVMIR(*module, llvmContext, info.name);
    if (!llvmModule || failed(prepareLlvmIr()))
      return failure();
    if (llvm::Error error = optimize(*llvmModule, job.machine, job.llvmPasses))
      return fail(std::move(error));
    text.clear();
    llvm::raw_string_ostream(text) << *llvmModule;
    textName = pathOf(extension(Stage::Llir));
    // The order of uses in memory sways the back end; read back, the text alone decides the code.
    return parseLlvmIr();
  }

  std::string pathOf(StringRef suffix) const { return job.outputDir + "/kernel." + suffix.str(); }

  LogicalResult write(StringRef suffix, StringRef contents) {
    llvm::Error error = writeFile(pathOf(suffix), contents);
    return error ? fail(std::move(error)) : success();
  }

  const CompileJob &job;
  Messages messages;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  llvm::LLVMContext llvmContext;
  FullPaths fullPaths;
  std::optional<llvm::raw_fd_ostream> passDump;

  /// The latest stage, as it is written, and the name under which errors in it are reported.
  std::string text, textName;
  OwningOpRef<ModuleOp> module;
  std::unique_ptr<llvm::Module> llvmModule;
  KernelInfo info;
};

} // namespace

bool trv::compile(const CompileJob &job) {
  tuneLlvm(job.machine);
  // MLIR recurses into nested regions, and each early return of a kernel nests what follows it.
  constexpr unsigned kStackBytes = 512 << 20;
  bool compiled = false;
  llvm::thread(std::optional(kStackBytes), [&] {
    compiled = succeeded(Compiler(job).run());
  }).join();
  return compiled;
}
