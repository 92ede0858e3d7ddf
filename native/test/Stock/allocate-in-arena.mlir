// RUN: triton-riscv-opt %s --trv-allocate-in-arena --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc

// The first buffer lives on as the result of the branch. The third takes the second's place.
// CHECK: attributes {trv.arena_bytes = 384 : i64}
// CHECK: arith.constant 0 : i64
// CHECK: arith.constant 128 : i64
// CHECK: arith.constant 128 : i64
func.func @kernel(%c: i1, %x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
  %first = memref.alloc() : memref<32xi32>
  %same = scf.if %c -> memref<32xi32> {
    scf.yield %first : memref<32xi32>
  } else {
    scf.yield %first : memref<32xi32>
  }
  %second = memref.alloc() : memref<64xi32>
  memref.copy %second, %second : memref<64xi32> to memref<64xi32>
  %third = memref.alloc() : memref<32xi32>
  memref.copy %same, %third : memref<32xi32> to memref<32xi32>
  return
}

// -----

// expected-error @below {{must end with the hidden arguments}}
func.func @no_arena() {
  %buffer = memref.alloc() : memref<4xi32>
  return
}
