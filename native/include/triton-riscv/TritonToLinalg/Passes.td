include "mlir/Pass/PassBase.td"

def LiftBranches : Pass<"trv-lift-branches", "ModuleOp"> {
  let summary = "Turn the branches that early returns leave into structured control flow";
  let dependentDialects = ["arith::ArithDialect", "cf::ControlFlowDialect", "scf::SCFDialect",
                           "ub::UBDialect"];
}

def TritonToLinalg : Pass<"trv-triton-to-linalg", "ModuleOp"> {
  let summary = "Rewrite each kernel, with its calls inlined, as Linalg on tensors";
  let options = [Option<"fuseMultiplyAdd", "fuse-multiply-add", "bool", "true",
                        "Allow a multiplication and an addition to round once">];
  let dependentDialects = ["arith::ArithDialect", "func::FuncDialect", "LLVM::LLVMDialect",
                           "linalg::LinalgDialect", "math::MathDialect", "scf::SCFDialect",
                           "tensor::TensorDialect", "TrvDialect"];
}
