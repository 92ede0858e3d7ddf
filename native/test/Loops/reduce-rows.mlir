// RUN: triton-riscv-opt %s --trv-schedule-nests | FileCheck %s

// Each row is two halves, added before they are reduced. The shared factor is loaded once.
// CHECK: trv.store %arg2
// CHECK: trv.loop {{.*}} of 32 independent vector
// CHECK-COUNT-2: trv.load
// CHECK: trv.loop {{.*}} of 16 independent
// CHECK-COUNT-2: trv.load
// CHECK: trv.accumulate {{.*}} by "arith.addf"
func.func @rows(%p: i64, %q: i64, %zero: f32, %sums: i64) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %c16 = arith.constant 16 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  trv.loop %c0 to %c16 of 16 parallel {
  ^bb0(%i: i64):
    %total = trv.loop %c0 to %c64 of 64 parallel carries %zero : f32 -> f32 {
    ^bb0(%j: i64, %sofar: f32):
      %along = arith.muli %j, %c4 : i64
      %down = arith.muli %i, %c256 : i64
      %row = arith.addi %p, %down : i64
      %from = arith.addi %row, %along : i64
      %x = trv.load %from if %true else %zero : f32
      %shared = arith.addi %q, %along : i64
      %y = trv.load %shared if %true else %zero : f32
      %product = arith.mulf %x, %y : f32
      %sum = arith.addf %product, %sofar : f32
      trv.yield %sum : f32
    }
    %place = arith.muli %i, %c4 : i64
    %to = arith.addi %sums, %place : i64
    trv.store %total to %to if %true {scratch} : f32
    trv.yield
  }
  return
}
