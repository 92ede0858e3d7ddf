include "mlir/Pass/PassBase.td"

def BuildEntry : Pass<"trv-build-entry", "::mlir::ModuleOp"> {
  let summary = "Turn the kernel into the runtime's entry: a loop over programs";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
  let options = [Option<"symbol", "symbol", "std::string", "",
                        "The entry's name, if not NAME_programs">];
}

def GuardDivision : Pass<"trv-guard-division", "::mlir::ModuleOp"> {
  let summary = "Make integer division by zero, and of the minimum by -1, harmless";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"];
}

def LowerScalarAccess : Pass<"trv-lower-scalar-access", "::mlir::ModuleOp"> {
  let summary = "Turn trv.load and trv.store into LLVM's, under a branch if masked";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def ConvertToLLVM : Pass<"trv-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert the remaining stock dialects to LLVM's, and math to intrinsics or libm";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::vector::VectorDialect", "::mlir::LLVM::LLVMDialect"];
}

def VerifyLowered : Pass<"trv-verify-lowered", "::mlir::ModuleOp"> {
  let summary = "Check that only LLVM operations are left, on vectors that the target can hold";
  let options = [
    Option<"scalable", "scalable", "bool", "true", "Whether the target has scalable vectors">,
    Option<"vectorBits", "vector-bits", "unsigned", "256", "Bits in a vector register, or 0">
  ];
}

def AddLineTables : Pass<"trv-add-line-tables", "::mlir::ModuleOp"> {
  let summary = "Describe each operation's Python source line for DWARF";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
