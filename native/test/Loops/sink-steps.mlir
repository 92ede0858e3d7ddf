// RUN: triton-riscv-opt %s --trv-sink-steps | FileCheck %s

// The whole steps need no mask. The kernel's loop takes the last one.
// CHECK-LABEL: func @masked(
// CHECK: trv.loop {{.*}} of 64 independent vector
// CHECK: %[[FIRST:.*]] = trv.load {{.*}} {scratch}
// CHECK: %[[SUM:.*]] = trv.loop {{.*}} carries %[[FIRST]]
// CHECK: trv.load %{{.*}} if %true else %arg2 : i8
// CHECK-NOT: trv.store
// CHECK: trv.store %[[SUM]]
// CHECK: scf.for {{.*}} : i32
// CHECK: arith.cmpi slt
func.func @masked(%p: i64, %n: i32, %other: i8) {
  %true = arith.constant true
  %zero = arith.constant 0 : i32
  %width = arith.constant 64 : i32
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %sums = trv.buffer 64
  scf.for %first = %zero to %n step %width : i32 {
    trv.loop %c0 to %c64 of 64 parallel {
    ^bb0(%j: i64):
      %lane = arith.trunci %j : i64 to i32
      %column = arith.addi %first, %lane : i32
      %inside = arith.cmpi slt, %column, %n : i32
      %offset = arith.extsi %column : i32 to i64
      %from = arith.addi %p, %offset : i64
      %x = trv.load %from if %inside else %other : i8
      %at = arith.addi %sums, %j : i64
      %sofar = trv.load %at if %true else %other {scratch} : i8
      %sum = arith.addi %sofar, %x : i8
      trv.store %sum to %at if %true {scratch} : i8
      trv.yield
    }
  }
  return
}

// A later step could read what this one stores.
// CHECK-LABEL: func @also_stores(
// CHECK-NOT: carries
func.func @also_stores(%p: i64, %n: i32, %other: i8) {
  %true = arith.constant true
  %zero = arith.constant 0 : i32
  %width = arith.constant 64 : i32
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %sums = trv.buffer 64
  scf.for %first = %zero to %n step %width : i32 {
    trv.loop %c0 to %c64 of 64 parallel {
    ^bb0(%j: i64):
      %lane = arith.trunci %j : i64 to i32
      %column = arith.addi %first, %lane : i32
      %inside = arith.cmpi slt, %column, %n : i32
      %offset = arith.extsi %column : i32 to i64
      %from = arith.addi %p, %offset : i64
      %x = trv.load %from if %inside else %other : i8
      %at = arith.addi %sums, %j : i64
      %sofar = trv.load %at if %true else %other {scratch} : i8
      %sum = arith.addi %sofar, %x : i8
      trv.store %sum to %at if %true {scratch} : i8
      trv.store %sum to %from if %inside : i8
      trv.yield
    }
  }
  return
}
