// RUN: triton-riscv-opt %s --trv-vectorize | FileCheck %s --implicit-check-not=trv.repair

// The region runs only if some lane needs it, and is blended into the usual values.
// CHECK-LABEL: func @lanes(
// CHECK: "llvm.riscv.vfirst"
// CHECK: llvm.intr.expect
// CHECK-NEXT: scf.if
// CHECK: arith.muli
// CHECK: arith.select
func.func @lanes(%p: i64, %zero: i8, %first: i64, %end: i64) {
  %true = arith.constant true
  trv.loop %first to %end of 64 parallel vector {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    %v = trv.load %at if %true else %zero : i8
    %odd = arith.cmpi slt, %v, %zero : i8
    %w = trv.repair %v if %odd : (i8) -> i8 {
      %square = arith.muli %v, %v : i8
      trv.yield %square : i8
    }
    trv.store %w to %at if %true : i8
    trv.yield
  }
  return
}

// CHECK-LABEL: func @scalar(
// CHECK: scf.if %arg1
func.func @scalar(%v: i8, %odd: i1) -> i8 {
  %w = trv.repair %v if %odd : (i8) -> i8 {
    %square = arith.muli %v, %v : i8
    trv.yield %square : i8
  }
  return %w : i8
}
