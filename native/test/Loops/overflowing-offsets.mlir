// RUN: triton-riscv-opt %s --trv-split-loops | FileCheck %s

// The first lane is active if any is, so its offset is extended once.
// CHECK-LABEL: func @prefix(
// CHECK-NOT: scf.while
// CHECK: arith.extsi %arg1
// CHECK: trv.loop
// CHECK-NOT: arith.extsi
func.func @prefix(%p: i64, %first: i32, %n: i64, %v: i8) {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 parallel vector {
  ^bb0(%j: i64):
    %word = arith.trunci %j : i64 to i32
    %offset = arith.addi %first, %word : i32
    %wide = arith.extsi %offset : i32 to i64
    %to = arith.addi %p, %wide : i64
    %mask = arith.cmpi slt, %j, %n : i64
    trv.store %v to %to if %mask : i8
    trv.yield
  }
  return
}

// Behind another mask, a run ends where the offset may overflow.
// CHECK-LABEL: func @any_mask(
// CHECK: scf.while
// CHECK: arith.cmpi sgt, {{.*}}, %c2147483647_i64
// CHECK: trv.loop
// CHECK-NOT: arith.extsi
func.func @any_mask(%p: i64, %first: i32, %n: i64, %v: i8) {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 parallel vector {
  ^bb0(%j: i64):
    %word = arith.trunci %j : i64 to i32
    %offset = arith.addi %first, %word : i32
    %wide = arith.extsi %offset : i32 to i64
    %to = arith.addi %p, %wide : i64
    %mask = arith.cmpi ne, %j, %n : i64
    trv.store %v to %to if %mask : i8
    trv.yield
  }
  return
}

// A scalar loop just computes each offset as it is written.
// CHECK-LABEL: func @scalar(
// CHECK: trv.loop
// CHECK: arith.extsi
func.func @scalar(%p: i64, %first: i32, %n: i64, %v: i8) {
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 parallel {
  ^bb0(%j: i64):
    %word = arith.trunci %j : i64 to i32
    %offset = arith.addi %first, %word : i32
    %wide = arith.extsi %offset : i32 to i64
    %to = arith.addi %p, %wide : i64
    %mask = arith.cmpi ne, %j, %n : i64
    trv.store %v to %to if %mask : i8
    trv.yield
  }
  return
}
