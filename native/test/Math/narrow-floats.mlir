// RUN: triton-riscv-opt %s --trv-lower-narrow-floats --trv-expand-rounding --canonicalize \
// RUN:   | FileCheck %s --check-prefixes=CHECK,HALF --implicit-check-not=bf16 --implicit-check-not=f8E
// RUN: triton-riscv-opt %s --trv-lower-narrow-floats=half=false --trv-expand-rounding --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=f16 --implicit-check-not=f8E

// CHECK-LABEL: func @add(%arg0: i16, %arg1: i16) -> i16
// CHECK: arith.addf {{.*}} : f32
func.func @add(%a: bf16, %b: bf16) -> bf16 {
  %sum = arith.addf %a, %b : bf16
  return %sum : bf16
}

// CHECK-LABEL: func @moves_keep_their_bits(
// CHECK-NEXT: %[[ONE:.*]] = arith.constant 56 : i8
// CHECK-NEXT: %[[X:.*]] = trv.load %arg0 if %arg1 else %[[ONE]] : i8
// CHECK-NEXT: return %[[X]]
func.func @moves_keep_their_bits(%address: i64, %mask: i1) -> i8 {
  %one = arith.constant 1.0 : f8E4M3FN
  %x = trv.load %address if %mask else %one : f8E4M3FN
  %bits = arith.bitcast %x : f8E4M3FN to i8
  return %bits : i8
}

// CHECK-LABEL: func @half_arithmetic(
// HALF-NEXT: arith.mulf {{.*}} : f16
// CHECK: math.exp {{.*}} : f32
func.func @half_arithmetic(%x: f16) -> f16 {
  %square = arith.mulf %x, %x : f16
  %y = math.exp %square : f16
  return %y : f16
}

// CHECK-LABEL: func @rounding_mode_is_spelled_out(
// CHECK-NOT: toward_zero
// CHECK: return
func.func @rounding_mode_is_spelled_out(%x: f64) -> (f32, f16, f8E5M2FNUZ) {
  %single = arith.truncf %x toward_zero : f64 to f32
  %half = arith.truncf %x toward_zero : f64 to f16
  %byte = arith.truncf %x toward_zero : f64 to f8E5M2FNUZ
  return %single, %half, %byte : f32, f16, f8E5M2FNUZ
}

// CHECK-LABEL: func @dot(
// CHECK: linalg.matmul ins({{.*}} : tensor<4x8xf32>, tensor<8x2xf32>)
func.func @dot(%a: tensor<4x8xbf16>, %b: tensor<8x2xbf16>, %c: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<4x8xbf16>, tensor<8x2xbf16>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %d : tensor<4x2xf32>
}
