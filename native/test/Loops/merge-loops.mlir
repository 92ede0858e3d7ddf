// RUN: triton-riscv-opt %s --trv-schedule-nests | FileCheck %s

// A byte holds a column, but not the index of the merged loop.
// CHECK-LABEL: func @narrow(
// CHECK: trv.loop {{.*}} of 512 parallel vector
// CHECK-NEXT: ^bb0(%[[INDEX:.*]]: i64):
// CHECK-NEXT: arith.addi %arg0, %[[INDEX]]
func.func @narrow(%p: i64, %q: i64, %first: i32, %v: i8, %always: i1) {
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  %c32 = arith.constant 32 : i64
  trv.loop %c0 to %c32 of 32 parallel {
  ^bb0(%i: i64):
    trv.loop %c0 to %c16 of 16 parallel {
    ^bb0(%j: i64):
      %down = arith.muli %i, %c16 : i64
      %byte = arith.trunci %j : i64 to i8
      %column = arith.extsi %byte : i8 to i64
      %row = arith.addi %p, %down : i64
      %to = arith.addi %row, %column : i64
      trv.store %v to %to if %always : i8
      trv.yield
    }
    trv.yield
  }
  return
}

// The first element may be masked off, with an offset that has overflowed.
// CHECK-LABEL: func @masked_by_data(
// CHECK-COUNT-2: trv.loop
func.func @masked_by_data(%p: i64, %q: i64, %first: i32, %v: i8, %always: i1) {
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  %c32 = arith.constant 32 : i64
  trv.loop %c0 to %c32 of 32 parallel {
  ^bb0(%i: i64):
    trv.loop %c0 to %c16 of 16 parallel {
    ^bb0(%j: i64):
      %down = arith.muli %i, %c16 : i64
      %word = arith.trunci %j : i64 to i32
      %offset = arith.addi %first, %word : i32
      %column = arith.extsi %offset : i32 to i64
      %row = arith.addi %p, %down : i64
      %to = arith.addi %row, %column : i64
      %flags = arith.addi %q, %down : i64
      %flag = arith.addi %flags, %j : i64
      %mask = trv.load %flag if %always else %always : i1
      trv.store %v to %to if %mask : i8
      trv.yield
    }
    trv.yield
  }
  return
}
