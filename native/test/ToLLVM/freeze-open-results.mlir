// RUN: triton-riscv-opt %s --trv-freeze-open-results | FileCheck %s

// CHECK: arith.fptoui
// CHECK-NEXT: llvm.freeze
// CHECK-NEXT: arith.shli
// CHECK-NEXT: llvm.freeze
// CHECK-NEXT: arith.shrui {{.*}}, %c31_i32
// CHECK-NEXT: arith.shrsi {{.*}}, %c32_i32
// CHECK-NEXT: llvm.freeze
func.func @open(%x: f32, %n: i32) -> i32 {
  %c31 = arith.constant 31 : i32
  %c32 = arith.constant 32 : i32
  %a = arith.fptoui %x : f32 to i32
  %b = arith.shli %a, %n : i32
  %c = arith.shrui %b, %c31 : i32
  %d = arith.shrsi %c, %c32 : i32
  return %d : i32
}
