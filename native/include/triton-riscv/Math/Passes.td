include "mlir/Pass/PassBase.td"

def LowerNarrowFloats : Pass<"trv-lower-narrow-floats", "::mlir::ModuleOp"> {
  let summary = "Holds bf16 and fp8 values in integers, and computes with them in f32";
  let options = [Option<"half", "half", "bool", "true", "Whether the target handles f16 itself">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ExpandMath : Pass<"trv-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replaces the math operations that hardware lacks with arithmetic or calls";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}
