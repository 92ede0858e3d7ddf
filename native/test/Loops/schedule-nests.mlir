// RUN: triton-riscv-opt %s --trv-schedule-nests | FileCheck %s

// The contiguous dimension is the outer one. As it is long, it moves inside.
// CHECK-LABEL: func @interchange(
// CHECK: trv.loop {{.*}} of 8 parallel {
// CHECK: trv.loop {{.*}} of 1024 parallel vector {
func.func @interchange(%p: i64, %pitch: i64, %v: i8, %mask: i1) {
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %c1024 = arith.constant 1024 : i64
  trv.loop %c0 to %c1024 of 1024 parallel {
  ^bb0(%i: i64):
    trv.loop %c0 to %c8 of 8 parallel {
    ^bb0(%j: i64):
      %across = arith.muli %j, %pitch : i64
      %row = arith.addi %p, %across : i64
      %to = arith.addi %row, %i : i64
      trv.store %v to %to if %mask : i8
      trv.yield
    }
    trv.yield
  }
  return
}

// A load leaves only a loop whose iterations are known not to store what it reads.
// CHECK-LABEL: func @hoist(
// CHECK: trv.load %arg0
// CHECK-NEXT: trv.loop {{.*}} independent
// CHECK: trv.loop
// CHECK-NEXT: ^bb0
// CHECK-NEXT: trv.load %arg0
func.func @hoist(%p: i64, %q: i64, %zero: i8, %mask: i1, %first: i64, %end: i64) {
  trv.loop %first to %end of 8 independent {
  ^bb0(%j: i64):
    %v = trv.load %p if %mask else %zero : i8
    trv.store %v to %q if %mask : i8
    trv.yield
  }
  trv.loop %first to %end of 8 {
  ^bb0(%j: i64):
    %v = trv.load %p if %mask else %zero : i8
    trv.store %v to %q if %mask : i8
    trv.yield
  }
  return
}
