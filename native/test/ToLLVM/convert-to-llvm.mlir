// RUN: triton-riscv-opt %s --trv-convert-to-llvm | FileCheck %s

// CHECK-LABEL: @exact_near_zero
// CHECK: llvm.call @expm1f
// CHECK: llvm.call @log1pf
// CHECK: llvm.intr.sqrt
llvm.func @log1pf(f32) -> f32
func.func @exact_near_zero(%x: f32) -> f32 {
  %a = math.expm1 %x : f32
  %b = math.log1p %a : f32
  %c = math.sqrt %b : f32
  return %c : f32
}

// CHECK-LABEL: @stack_slot
// CHECK: llvm.alloca
// CHECK: llvm.br
func.func @stack_slot() {
  cf.br ^loop
^loop:
  %slot = memref.alloca() : memref<4xf32>
  cf.br ^loop
}
