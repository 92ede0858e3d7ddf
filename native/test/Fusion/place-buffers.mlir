// RUN: triton-riscv-opt %s --trv-place-buffers | FileCheck %s
// RUN: triton-riscv-opt %s --trv-place-buffers=limit=1024 -verify-diagnostics

// %a and %c take turns in the same bytes; %b overlaps both in time.
// CHECK: trv.arena_bytes = 1088
func.func @kernel(%x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
  %true = arith.constant true
  %a = trv.buffer 1000
  // expected-error @below {{the blocks in use together need 1088 bytes, and the limit is 1024}}
  %b = trv.buffer 4
  %c = trv.buffer 512
  trv.store %x to %b if %true {scratch} : i32
  trv.store %x to %a if %true {scratch} : i32
  trv.store %x to %c if %true {scratch} : i32
  trv.store %y to %b if %true {scratch} : i32
  return
}
