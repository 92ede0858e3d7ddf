// RUN: triton-riscv-opt %s --trv-split-loops | FileCheck %s
// RUN: triton-riscv-opt %s --trv-split-at-masks --trv-split-into-runs --trv-separate-address-terms \
// RUN:   | FileCheck %s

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
// A divisor that is not positive leaves the loop as it was, cold and scalar.
// CHECK: trv.loop {{.*}} independent cold {
// CHECK: arith.remsi
// CHECK: scf.while
// CHECK: arith.remui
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

// What depends on the quotient alone is loaded once for each run.
// CHECK-LABEL: func @runs(
// CHECK: scf.while
// CHECK: arith.divui
// CHECK: trv.load
// CHECK: trv.loop {{.*}} vector usually 49
// CHECK-NOT: trv.load
// CHECK: trv.store
func.func @runs(%p: i64, %q: i64, %other: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c49 = arith.constant 49 : i64
  %c256 = arith.constant 256 : i64
  trv.loop %c0 to %c256 of 256 parallel vector {
  ^bb0(%j: i64):
    %channel = arith.divsi %j, %c49 : i64
    %from = arith.addi %p, %channel : i64
    %x = trv.load %from if %true else %other : i8
    %to = arith.addi %q, %j : i64
    trv.store %x to %to if %true : i8
    trv.yield
  }
  return
}
