#include "mlir/Support/Timing.h"
#include "triton-riscv/Emit/Compile.h"
#include "triton-riscv/Registration.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"

// Their headers would triple this file's compile time.
namespace mlir {
void registerAsmPrinterCLOptions();
void registerPassManagerCLOptions();
} // namespace mlir

using namespace llvm;
using namespace mlir::trv;

namespace {

cl::OptionCategory ours("Compiler options");

template <typename T>
struct Flag : cl::opt<T> {
  template <typename... More>
  Flag(StringRef name, StringRef help, const More &...more)
      : cl::opt<T>(name, cl::desc(help), cl::cat(ours), more...) {}
};

const auto stages = cl::values(clEnumValN(Stage::Ttir, "ttir", "Triton IR"),
                               clEnumValN(Stage::Linalg, "linalg", "Linalg on tensors"),
                               clEnumValN(Stage::Vector, "vector", "loops"),
                               clEnumValN(Stage::Llir, "llir", "optimised LLVM IR"),
                               clEnumValN(Stage::Asm, "asm", "assembly"),
                               clEnumValN(Stage::Object, "o", "a position-independent object"));

cl::opt<std::string> input(cl::Positional, cl::desc("INPUT"), cl::cat(ours));
Flag<std::string> outputDir("output-dir", "Folder for kernel.STAGE and kernel.json");
Flag<Stage> from("from", "The input's stage (default: ttir)", stages, cl::init(Stage::Ttir));
Flag<Stage> to("to", "The last stage (default: o)", stages, cl::init(Stage::Object));

Flag<std::string> march("march", "RISC-V ISA string, such as rv64gcv");
Flag<std::string> mcpu("mcpu", "CPU name, such as spacemit-x60; with --march, only for tuning");
Flag<bool> host("host", "Compile for this machine's CPU");
Flag<std::string> triple("triple", "Target triple (default: riscv64-unknown-linux-gnu)");
Flag<std::string> mabi("mabi", "RISC-V ABI (default: the widest that the ISA allows)");
Flag<std::string> mattr("mattr", "LLVM features to add or remove, such as +zvfh,-c");
Flag<bool> describeTarget("describe-target", "Print the target as JSON, and compile nothing");

Flag<Lowering>
    lowering("lowering", "How Linalg becomes loops", cl::init(Lowering::Vector),
             cl::values(clEnumValN(Lowering::Vector, "vector", "our fusion and vectoriser"),
                        clEnumValN(Lowering::Scalar, "scalar", "stock scalar loops"),
                        clEnumValN(Lowering::Buddy, "buddy", "Buddy's passes")));
Flag<std::string> buddyOpt("buddy-opt", "Path of buddy-opt");
Flag<bool> noFpFusion("no-fp-fusion", "Keep the kernel's multiplies and adds apart");
Flag<bool> checkBounds("check-bounds", "Check each access against a table, the last argument");
Flag<bool> translateAddresses("translate-addresses", "For a launch on a board over ssh");
Flag<std::string> symbol("symbol", "The entry's symbol (default: NAME_programs)");
Flag<std::string> llvmPasses("llvm-passes", "LLVM passes to run instead of ours, as for opt");
cl::list<std::string>
    sourceRoots("source-root", cl::cat(ours),
                cl::desc("Record source files below this folder by relative path"));

Flag<bool> remarks("remarks", "Report each slow path with its source line");
Flag<std::string>
    diagnostics("diagnostics",
                "File for the errors, warnings and remarks, as JSON, in place of stderr");
Flag<std::string> passDump("dump-passes", "File for the IR before and after each MLIR pass");
Flag<bool> verifyEach("verify-each", "Verify the IR after each MLIR pass");
Flag<std::string> llvmDebug("llvm-debug", "LLVM's debug output: all, or of the listed components",
                            cl::ValueOptional);

int refuse(const Twine &reason) {
  errs() << "error: " << reason << "\n";
  return 1;
}

void enableLlvmDebug() {
  StringRef name = llvmDebug.empty() ? "debug" : "debug-only";
  if (cl::Option *option = cl::getRegisteredOptions().lookup(name))
    option->addOccurrence(0, name, llvmDebug);
  else
    errs() << "warning: LLVM's debug output (TRITON_ENABLE_LLVM_DEBUG) needs an LLVM built with "
              "assertions, and this one has none\n";
}

} // namespace

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  setBugReportMsg("triton-riscv-compile crashed. Please report it, with its input.\n");
  mlir::registerAsmPrinterCLOptions();
  mlir::registerPassManagerCLOptions();
  mlir::registerDefaultTimingManagerCLOptions();
  cl::SetVersionPrinter(printVersion);
  cl::HideUnrelatedOptions(ours);
  cl::ParseCommandLineOptions(argc, argv,
                              "Compiles one Triton kernel from any stage to an object.\n"
                              "LLVM's flags and MLIR's printing flags work too.\n");
  if (llvmDebug.getNumOccurrences())
    enableLlvmDebug();

  Expected<Machine> machine = Machine::create({march, mcpu, triple, mabi, mattr, host});
  if (!machine)
    return refuse(toString(machine.takeError()));
  if (describeTarget) {
    outs() << machine->toJson();
    return 0;
  }
  if (input.empty() || outputDir.empty())
    return refuse("name an input file and --output-dir");
  if (from >= to)
    return refuse("--to must name a later stage than --from");

  PipelineOptions pipeline{machine->target, lowering, !noFpFusion, remarks,
                           buddyOpt,        symbol,   checkBounds, translateAddresses};
  CompileJob job{input,      outputDir, from,        to,          *machine, pipeline,
                 llvmPasses, passDump,  diagnostics, sourceRoots, remarks,  verifyEach};
  return compile(job) ? 0 : 1;
}
