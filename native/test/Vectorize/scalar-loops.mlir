// RUN: triton-riscv-opt %s --trv-fold-uniform-reductions | FileCheck %s --check-prefix=FOLDED
// RUN: triton-riscv-opt %s --trv-lower-scalar-scans | FileCheck %s --check-prefix=SCANS
// RUN: triton-riscv-opt %s --trv-step-pointers | FileCheck %s --implicit-check-not=trv.loop
// RUN: triton-riscv-opt %s --trv-lower-scalar-forms | FileCheck %s --check-prefix=FORMS

// FOLDED-LABEL: func @uniform(
// FOLDED: %[[ALL:.*]] = arith.muli
// FOLDED: arith.addi %arg1, %[[ALL]]
// FOLDED: %[[SUM:.*]] = arith.select
// FOLDED: return %[[SUM]]
func.func @uniform(%n: i64, %first: i32, %x: i32) -> i32 {
  %c0 = arith.constant 0 : i64
  %all = trv.loop %c0 to %n of 64 parallel carries %first : i32 -> i32 {
  ^bb0(%j: i64, %sofar: i32):
    %next = arith.addi %sofar, %x : i32
    trv.yield %next : i32
  }
  return %all : i32
}

// SCANS-LABEL: func @scan(
// SCANS-NOT: trv.scan_step
// SCANS: scf.if
// SCANS: trv.accumulate
// FORMS-LABEL: func @scan(
// FORMS: scf.if
// FORMS: trv.load
// FORMS: trv.store
// CHECK-LABEL: func @scan(
// CHECK: scf.while
func.func @scan(%p: i64, %n: i64, %x: i32) {
  %c0 = arith.constant 0 : i64
  %last = trv.loop %c0 to %n of 64 carries %x : i32 -> i32 {
  ^bb0(%j: i64, %running: i32):
    %next = trv.scan_step %running with %x at %j : (i32), (i32) -> i32 {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      trv.yield %sum : i32
    }
    trv.accumulate %next into %p by "arith.addi" : i32
    trv.yield %next : i32
  }
  return
}
