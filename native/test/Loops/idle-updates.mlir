// RUN: triton-riscv-opt %s --trv-drop-idle-updates --canonicalize | FileCheck %s

// CHECK-LABEL: func @plain(
// CHECK-NEXT: return
func.func @plain(%p: i64, %first: i64, %end: i64) {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  trv.loop %first to %end of 64 parallel {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    %sofar = trv.load %at if %true else %zero {plainSum, scratch} : f32
    %next = arith.addf %sofar, %zero : f32
    trv.store %next to %at if %true {scratch} : f32
    trv.yield
  }
  return
}

// Adding +0 changes a -0.
// CHECK-LABEL: func @any(
// CHECK: trv.store
func.func @any(%p: i64, %first: i64, %end: i64) {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  trv.loop %first to %end of 64 parallel {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    %sofar = trv.load %at if %true else %zero {scratch} : f32
    %next = arith.addf %sofar, %zero : f32
    trv.store %next to %at if %true {scratch} : f32
    trv.yield
  }
  return
}
