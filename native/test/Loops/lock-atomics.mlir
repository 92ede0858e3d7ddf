// RUN: triton-riscv-opt %s --trv-lock-atomics | FileCheck %s

// CHECK-LABEL: func @adjacent(
// CHECK: llvm.call @triton_riscv_take_cells(%arg0, %c16_i32)
// CHECK: trv.loop {{.*}} parallel
// CHECK: %[[OLD:.*]] = trv.load %[[AT:.*]] if %arg2
// CHECK: %[[NEW:.*]] = arith.maxui %[[OLD]], %arg1
// CHECK: trv.store %[[NEW]] to %[[AT]] if %arg2
// CHECK: llvm.call @triton_riscv_give_cells
// CHECK: else
// CHECK: trv.atomic_rmw "umax"
func.func @adjacent(%p: i64, %x: i8, %mask: i1, %stride: i64) {
  %c0 = arith.constant 0 : i64
  %end = arith.constant 64 : i64
  trv.loop %c0 to %end of 64 {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    scf.if %mask {
      %old = trv.atomic_rmw "umax" %x into %at "acq_rel" : i8
    }
    trv.yield
  }
  return
}

// The stride may be 0, so the cells may repeat.
// CHECK-LABEL: func @strided(
// CHECK: llvm.call @triton_riscv_take_cells(%arg0, %c2_i32)
// CHECK-NOT: parallel
// CHECK: llvm.call @triton_riscv_give_cells
func.func @strided(%p: i64, %x: i8, %mask: i1, %stride: i64) {
  %c0 = arith.constant 0 : i64
  %end = arith.constant 64 : i64
  trv.loop %c0 to %end of 64 {
  ^bb0(%j: i64):
    %offset = arith.muli %j, %stride : i64
    %at = arith.addi %p, %offset : i64
    scf.if %mask {
      %old = trv.atomic_rmw "umax" %x into %at "acq_rel" : i8
    }
    trv.yield
  }
  return
}

// Addresses that were kept in a block are searched for runs.
// CHECK-LABEL: func @listed(
// CHECK: llvm.call @triton_riscv_take_cells(%arg0,
// CHECK: scf.while
// CHECK: trv.loop {{.*}} parallel vector carries
// CHECK: trv.loop {{.*}} independent vector
// CHECK: llvm.call @triton_riscv_give_cells
func.func @listed(%p: i64, %x: i8, %offset: i64) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %c64 = arith.constant 64 : i64
  %list = trv.buffer 512
  trv.loop %c0 to %c64 of 64 parallel {
  ^bb0(%j: i64):
    %place = arith.muli %j, %c8 : i64
    %to = arith.addi %list, %place : i64
    %wrapped = arith.remui %j, %offset : i64
    %at = arith.addi %p, %wrapped : i64
    trv.store %at to %to if %true {scratch} : i64
    trv.yield
  }
  trv.loop %c0 to %c64 of 64 {
  ^bb0(%j: i64):
    %place = arith.muli %j, %c8 : i64
    %from = arith.addi %list, %place : i64
    %at = trv.load %from if %true else %c0 {scratch} : i64
    %old = trv.atomic_rmw "add" %x into %at "monotonic" : i8
    trv.yield
  }
  return
}

// CHECK-LABEL: func @few(
// CHECK-NOT: llvm.call
func.func @few(%p: i64, %x: i8, %mask: i1, %stride: i64) {
  %c0 = arith.constant 0 : i64
  %end = arith.constant 8 : i64
  trv.loop %c0 to %end of 8 {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    scf.if %mask {
      %old = trv.atomic_rmw "umax" %x into %at "acq_rel" : i8
    }
    trv.yield
  }
  return
}

// Nothing is known of the memory that a loaded pointer leads to.
// CHECK-LABEL: func @loaded(
// CHECK-NOT: llvm.call
func.func @loaded(%p: i64, %x: i8, %mask: i1, %stride: i64) {
  %c0 = arith.constant 0 : i64
  %end = arith.constant 64 : i64
  %base = trv.load %p if %mask else %c0 : i64
  trv.loop %c0 to %end of 64 {
  ^bb0(%j: i64):
    %at = arith.addi %base, %j : i64
    scf.if %mask {
      %old = trv.atomic_rmw "umax" %x into %at "acq_rel" : i8
    }
    trv.yield
  }
  return
}

// CHECK-LABEL: func @swaps(
// CHECK-NOT: llvm.call
func.func @swaps(%p: i64, %x: i8, %mask: i1, %stride: i64) {
  %c0 = arith.constant 0 : i64
  %end = arith.constant 64 : i64
  trv.loop %c0 to %end of 64 {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    scf.if %mask {
      %old = trv.atomic_rmw "umax" %x into %at "acq_rel" : i8
    }
    trv.yield
  }
  %flag = llvm.inttoptr %p : i64 to !llvm.ptr
  %seen = llvm.cmpxchg %flag, %x, %x acq_rel acquire : !llvm.ptr, i8
  return
}

// CHECK-LABEL: func @narrow_sum(
// CHECK: %[[OLD:.*]] = trv.load
// CHECK: %[[NEW:.*]] = arith.muli %[[OLD]], %arg1
// CHECK: trv.store %[[NEW]]
// CHECK: else
// CHECK: trv.atomic_update
func.func @narrow_sum(%p: i64, %x: i8) {
  %c0 = arith.constant 0 : i64
  %end = arith.constant 64 : i64
  trv.loop %c0 to %end of 64 {
  ^bb0(%j: i64):
    %at = arith.addi %p, %j : i64
    %old = trv.atomic_update %at "monotonic" : i8 {
    ^bb0(%seen: i8):
      %next = arith.muli %seen, %x : i8
      trv.yield %next : i8
    }
    trv.yield
  }
  return
}
