// RUN: triton-riscv-opt %s --trv-lower-atomics | FileCheck %s

// CHECK-LABEL: func @direct(
// CHECK: llvm.atomicrmw _xor %{{.*}}, %arg1 release
func.func @direct(%p: i64, %x: i32) {
  %old = trv.atomic_rmw "_xor" %x into %p "release" : i32
  return
}

// CHECK-LABEL: func @repeated(
// CHECK: %[[FIRST:.*]] = llvm.load %{{.*}} atomic monotonic {alignment = 2
// CHECK: scf.while (%[[SEEN:.*]] = %[[FIRST]])
// CHECK: %[[NEXT:.*]] = arith.muli %[[SEEN]], %arg1
// CHECK: llvm.cmpxchg %{{.*}}, %[[SEEN]], %[[NEXT]] acq_rel acquire
func.func @repeated(%p: i64, %x: i16) {
  %old = trv.atomic_update %p "acq_rel" : i16 {
  ^bb0(%seen: i16):
    %next = arith.muli %seen, %x : i16
    trv.yield %next : i16
  }
  return
}
