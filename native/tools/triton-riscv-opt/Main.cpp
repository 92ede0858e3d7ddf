#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "triton-riscv/Registration.h"
#include "llvm/Support/CommandLine.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::trv::registerDialects(registry);
  mlir::trv::registerPasses();
  llvm::cl::SetVersionPrinter(mlir::trv::printVersion);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs the passes of triton-riscv on MLIR text\n", registry));
}
