// RUN: triton-riscv-opt %s --trv-schedule-nests --trv-vectorize | FileCheck %s
// RUN: triton-riscv-opt %s --trv-schedule-nests='scalable=0' --trv-vectorize='scalable=0' | FileCheck %s --check-prefix=FIXED
// RUN: triton-riscv-opt %s --trv-schedule-nests='vector-bits=0' --trv-vectorize | FileCheck %s --check-prefix=NONE
// RUN: triton-riscv-opt %s --trv-schedule-nests --trv-vectorize=remarks -verify-diagnostics

// NONE-NOT: vector<

// The outer loop is the contiguous one, so it is the one that is widened.
// CHECK-LABEL: func @columns(
// CHECK: "llvm.riscv.vsetvli"
// CHECK: "llvm.vp.store"({{.*}}) : (vector<[16]xi32>
// FIXED-LABEL: func @columns(
// FIXED: llvm.store {{.*}} : vector<32xi32>
func.func @columns(%p: i64, %stride: i64, %v: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 parallel {
  ^bb0(%i: i64):
    trv.loop %c0 to %c64 of 64 parallel {
    ^bb0(%j: i64):
      %down = arith.muli %i, %c4 : i64
      %across = arith.muli %j, %stride : i64
      %row = arith.addi %p, %down : i64
      %to = arith.addi %row, %across : i64
      trv.store %v to %to if %true : i32
      trv.yield
    }
    trv.yield
  }
  return
}

// CHECK-LABEL: func @sum(
// CHECK: "llvm.vp.gather"
// CHECK: "llvm.vp.merge"
// CHECK: scf.condition
// CHECK: vector.reduction <add>
func.func @sum(%p: i64, %zero: i32) -> i32 {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1024 = arith.constant 1024 : i64
  %total = trv.loop %c0 to %c1024 of 1024 parallel carries %zero : i32 -> i32 {
  ^bb0(%j: i64, %sofar: i32):
    %square = arith.muli %j, %j : i64
    %from = arith.addi %p, %square : i64
    // expected-remark @below {{gather: the addresses are not evenly spaced}}
    %v = trv.load %from if %true else %zero : i32
    %next = arith.addi %sofar, %v : i32
    trv.yield %next : i32
  }
  return %total : i32
}

// CHECK-LABEL: func @strided(
// CHECK: arith.cmpi eq, %arg1, %c4_i64
// CHECK: "llvm.vp.store"
// CHECK: else
// CHECK: "llvm.experimental.vp.strided.store"
func.func @strided(%p: i64, %stride: i64, %v: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  trv.loop %c0 to %c64 of 64 parallel {
  ^bb0(%j: i64):
    %offset = arith.muli %j, %stride : i64
    %to = arith.addi %p, %offset : i64
    // expected-remark @below {{strided store: the stride is known only at run time}}
    trv.store %v to %to if %true : i32
    trv.yield
  }
  return
}
