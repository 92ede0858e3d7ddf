#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "triton-riscv/Dialect/Trv/Ops.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::trv::TrvDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "triton-riscv-opt\n", registry));
}
