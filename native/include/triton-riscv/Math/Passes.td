// The float types and functions that a CPU lacks. They run on Linalg, before any loop exists.
include "mlir/Pass/PassBase.td"

def LowerNarrowFloats : Pass<"trv-lower-narrow-floats", "::mlir::ModuleOp"> {
  let summary = "Hold bf16 and fp8 values in integers, and compute with them in f32";
  let description = [{
    An operation on bf16, on fp8, or on f16 where the target has no instruction for it, widens its
    operands, computes in f32 and rounds once. A multiply-add computes in f64. What is left only
    moves such values, so their types become integers of the same width. Conversions toward zero,
    and from f64 to f16, are spelled out for every type. Rounding to bf16 becomes
    `trv.round_to_bfloat`.

    Before:
    ```mlir
    // triton-riscv-opt --trv-lower-narrow-floats --canonicalize
    func.func @is_nan(%x: bf16) -> i1 {
      %nan = arith.cmpf uno, %x, %x : bf16
      return %nan : i1
    }
    ```
    After:
    ```mlir
    func.func @is_nan(%x: i16) -> i1 {
      %c16 = arith.constant 16 : i32
      %low = arith.extui %x : i16 to i32
      %high = arith.shli %low, %c16 : i32
      %wide = arith.bitcast %high : i32 to f32
      ...
      %nan = arith.cmpf uno, %wide, ... : f32
      return %nan : i1
    }
    ```
  }];
  let options = [Option<"half", "half", "bool", "true", "Whether the target handles f16 itself">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                           "::mlir::trv::TrvDialect"];
}

def ExpandRounding : Pass<"trv-expand-rounding", "::mlir::ModuleOp"> {
  let summary = "Spell rounding to bf16 out in integer arithmetic";
  let description = [{
    RVV rounds a vector with one instruction. So there the optimiser keeps `trv.round_to_bfloat`
    until it has widened the loops, and runs this on the scalar code that is left.

    Before:
    ```mlir
    func.func @f(%x: f32) -> i16 {
      %bits = trv.round_to_bfloat %x
      return %bits : i16
    }
    ```
    After:
    ```mlir
    %wide = arith.bitcast %x : f32 to i32
    ...
    %code = arith.trunci ... : i32 to i16
    ...
    %bits = arith.select ..., %code : i16
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ExpandMath : Pass<"trv-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replace the math operations that hardware lacks with arithmetic or calls";
  let description = [{
    `exp`, `log`, `sin` and the other common functions of f32 and f64 become formulas that the
    vectoriser can widen, with a branch for rare arguments. The others call the C library. Square
    roots and roundings stay. [Math](math.md) has each function's error. The `scalar` and `buddy`
    lowerings skip this pass.

    Before:
    ```mlir
    func.func @f(%x: f32) -> (f32, f32) {
      %a = math.rsqrt %x : f32
      %b = math.cbrt %x : f32
      return %a, %b : f32, f32
    }
    ```
    After:
    ```mlir
    %one = arith.constant 1.000000e+00 : f32
    %root = math.sqrt %x : f32
    %a = arith.divf %one, %root : f32
    %b = llvm.call @cbrtf(%x) : (f32) -> f32
    return %a, %b : f32, f32
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect", "::mlir::trv::TrvDialect"];
}
