// RUN: triton-riscv-opt %s --trv-split-loops | FileCheck %s

// CHECK-LABEL: func @prefix(
// CHECK: %[[COUNT:.*]] = arith.minui
// CHECK: trv.loop %c0_i64 to %[[COUNT]]
// CHECK: trv.store {{.*}} if %true
// CHECK-NOT: trv.loop
func.func @prefix(%p: i64, %n: i64, %v: i8) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 {
  ^bb0(%j: i64):
    %inside = arith.cmpi slt, %j, %n : i64
    %to = arith.addi %p, %j : i64
    trv.store %v to %to if %inside : i8
    trv.yield
  }
  return
}

// The counter may overflow, and the mask then holds again, so the rest keeps it.
// CHECK-LABEL: func @unaligned(
// CHECK: trv.store {{.*}} if %true
// CHECK: %[[MASK:.*]] = arith.cmpi slt
// CHECK: trv.store {{.*}} if %[[MASK]]
func.func @unaligned(%p: i64, %first: i64, %n: i64, %v: i8) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 {
  ^bb0(%j: i64):
    %counter = arith.addi %first, %j : i64
    %inside = arith.cmpi slt, %counter, %n : i64
    %to = arith.addi %p, %j : i64
    trv.store %v to %to if %inside : i8
    trv.yield
  }
  return
}

// CHECK-LABEL: func @wrap(
// CHECK: scf.while
// CHECK: arith.remsi
// CHECK: trv.loop
// CHECK-NOT: arith.remsi
// CHECK: trv.store
func.func @wrap(%p: i64, %m: i64, %v: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 independent vector {
  ^bb0(%j: i64):
    %wrapped = arith.remsi %j, %m : i64
    %to = arith.addi %p, %wrapped : i64
    trv.store %v to %to if %true : i8
    trv.yield
  }
  return
}
