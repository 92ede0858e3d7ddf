// RUN: triton-riscv-opt %s --trv-prefetch-next-program | FileCheck %s
// RUN: triton-riscv-opt %s --trv-prefetch-next-program=scalable=false | FileCheck %s --check-prefix=NONE

// Of the later passes, the one that stores nothing asks for the next row.
// CHECK-LABEL: func @three_passes(
// CHECK: trv.loop
// CHECK-NOT: trv.prefetch
// CHECK: arith.addi %arg1, %c1_i32
// CHECK: trv.loop
// CHECK: trv.prefetch %{{.*}} {stride = 1 : i64}
// CHECK: trv.loop
// CHECK-NOT: trv.prefetch
// NONE-NOT: trv.prefetch
func.func @three_passes(%p: i64, %x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
  %c0 = arith.constant 0 : i64
  %c256 = arith.constant 256 : i64
  %true = arith.constant true
  %zero = arith.constant 0 : i8
  %wide = arith.extsi %x : i32 to i64
  %down = arith.muli %wide, %c256 : i64
  %row = arith.addi %p, %down : i64
  %top = trv.loop %c0 to %c256 of 256 parallel vector carries %zero : i8 -> i8 {
  ^bb0(%j: i64, %sofar: i8):
    %at = arith.addi %row, %j : i64
    %value = trv.load %at if %true else %zero : i8
    %larger = arith.maxui %sofar, %value : i8
    trv.yield %larger : i8
  }
  %total = trv.loop %c0 to %c256 of 256 parallel vector carries %top : i8 -> i8 {
  ^bb0(%j: i64, %sofar: i8):
    %at = arith.addi %row, %j : i64
    %value = trv.load %at if %true else %zero : i8
    %sum = arith.addi %sofar, %value : i8
    trv.yield %sum : i8
  }
  trv.loop %c0 to %c256 of 256 parallel vector {
  ^bb0(%j: i64):
    %at = arith.addi %row, %j : i64
    trv.store %total to %at if %true : i8
    trv.yield
  }
  return
}
