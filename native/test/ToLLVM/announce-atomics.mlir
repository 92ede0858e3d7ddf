// RUN: triton-riscv-opt %s --trv-announce-atomics | FileCheck %s

// CHECK-LABEL: func @stores(
// CHECK-NEXT: llvm.call @triton_riscv_share_cells()
func.func @stores(%p: !llvm.ptr, %x: i32) {
  llvm.store %x, %p atomic release {alignment = 4} : i32, !llvm.ptr
  return
}

// CHECK-LABEL: func @only_reads(
// CHECK-NOT: llvm.call
func.func @only_reads(%p: !llvm.ptr) {
  %x = llvm.load %p atomic acquire {alignment = 4} : !llvm.ptr -> i32
  llvm.store %x, %p : i32, !llvm.ptr
  return
}

// CHECK-LABEL: func @asks(
// CHECK-NOT: llvm.call @triton_riscv_share_cells
func.func @asks(%p: !llvm.ptr, %tensor: i64, %x: i32) {
  %granted = llvm.call @triton_riscv_take_cells(%tensor, %x) : (i64, i32) -> i1
  %old = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i32
  return
}
llvm.func @triton_riscv_take_cells(i64, i32) -> i1
