// RUN: triton-riscv-opt %s --trv-allocate-in-arena | FileCheck %s

// A buffer from outside a loop lives through all its trips, so the inner one cannot take its place.
// CHECK-LABEL: @loop(
// CHECK-SAME: trv.arena_bytes = 128
func.func @loop(%x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
  %outer = memref.alloc() : memref<i32>
  scf.for %i = %x to %y step %z : i32 {
    %value = memref.load %outer[] : memref<i32>
    %inner = memref.alloc() : memref<i32>
    memref.store %value, %inner[] : memref<i32>
  }
  return
}

// CHECK-LABEL: @buddys_own(
// CHECK-NOT: trv.arena_bytes
// CHECK-COUNT-2: memref.alloc
func.func @buddys_own(%n: index) {
  %unknown = memref.alloc(%n) : memref<?xf32>
  %freed = memref.alloc() : memref<4xf32>
  memref.dealloc %freed : memref<4xf32>
  return
}
