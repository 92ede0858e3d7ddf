// RUN: triton-riscv-opt %s --trv-lower-narrow-floats --trv-expand-rounding --canonicalize | FileCheck %s

// CHECK-LABEL: func @signs_are_bits(
// CHECK: %[[SIZE:.*]] = arith.andi %arg0, %c32767_i16
// CHECK-NEXT: %[[NEGATED:.*]] = arith.xori %[[SIZE]], %c-32768_i16
// CHECK-NEXT: return %[[NEGATED]]
func.func @signs_are_bits(%x: bf16) -> bf16 {
  %size = math.absf %x : bf16
  %y = arith.negf %size : bf16
  return %y : bf16
}

// In this type the sign bit alone is NaN, so negating zero must not set it.
// CHECK-LABEL: func @no_negative_zero(
// CHECK: arith.negf %{{.*}} : f32
func.func @no_negative_zero(%x: f8E4M3FNUZ) -> f8E4M3FNUZ {
  %y = arith.negf %x : f8E4M3FNUZ
  return %y : f8E4M3FNUZ
}

// In f32 it would round twice.
// CHECK-LABEL: func @multiply_add(
// CHECK: math.fma {{.*}} : f64
func.func @multiply_add(%x: bf16) -> bf16 {
  %y = math.fma %x, %x, %x : bf16
  return %y : bf16
}

// CHECK-LABEL: func @half_remainder(
// CHECK: arith.remf {{.*}} : f32
// CHECK: math.sqrt {{.*}} : f16
func.func @half_remainder(%x: f16, %y: f16) -> f16 {
  %remainder = arith.remf %x, %y : f16
  %root = math.sqrt %remainder : f16
  return %root : f16
}
