// RUN: triton-riscv-opt %s --trv-narrow-integers --cse | FileCheck %s

// CHECK-LABEL: func @unpacked(
// CHECK: %[[LOW:.*]] = arith.trunci %arg0 : i32 to i16
// CHECK: %[[CODE:.*]] = arith.andi %[[LOW]], {{.*}} : i16
// CHECK: %[[CENTRED:.*]] = arith.subi %[[CODE]], {{.*}} : i16
// CHECK: arith.sitofp %[[CENTRED]] : i16 to f16
func.func @unpacked(%word: i32) -> f16 {
  %c8 = arith.constant 8 : i32
  %c15 = arith.constant 15 : i32
  %code = arith.andi %word, %c15 : i32
  %centred = arith.subi %code, %c8 : i32
  %real = arith.sitofp %centred : i32 to f16
  return %real : f16
}

// 255 * 255 needs 17 bits with its sign.
// CHECK-LABEL: func @too_wide(
// CHECK-NOT: i16
func.func @too_wide(%x: i8) -> f32 {
  %wide = arith.extui %x : i8 to i32
  %square = arith.muli %wide, %wide : i32
  %real = arith.sitofp %square : i32 to f32
  return %real : f32
}
