// RUN: triton-riscv-opt %s --trv-expand-math --canonicalize | FileCheck %s

// CHECK-DAG: llvm.func @sinf(f32) -> f32 attributes {memory_effects = #llvm.memory_effects<other = none
// CHECK-DAG: llvm.func @atan2(f64, f64) -> f64

// Only large arguments and NaN leave the usual path, and nothing is called.
// CHECK-LABEL: func @exp(
// CHECK-NOT: llvm.call
// CHECK: trv.repair
// CHECK-NOT: llvm.call
// CHECK: trv.yield
// CHECK-NOT: llvm.call
// CHECK: arith.mulf {{.*}} fastmath<contract>
// CHECK-NEXT: return
func.func @exp(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}

// CHECK-LABEL: func @exp_of_negation(
// CHECK-SAME: %[[X:.*]]: f64
// CHECK: arith.minnumf %[[X]]
func.func @exp_of_negation(%x: f64) -> f64 {
  %negated = arith.negf %x : f64
  %y = math.exp %negated : f64
  return %y : f64
}

// CHECK-LABEL: func @huge_angles_go_to_libm(
// CHECK: trv.repair
// CHECK-NEXT: llvm.call @sinf
// CHECK: trv.yield
func.func @huge_angles_go_to_libm(%x: f32) -> f32 {
  %y = math.sin %x : f32
  return %y : f32
}

// CHECK-LABEL: func @no_formula(
// CHECK-NEXT: llvm.call @atan2
func.func @no_formula(%y: f64, %x: f64) -> f64 {
  %angle = math.atan2 %y, %x : f64
  return %angle : f64
}

// CHECK-LABEL: func @square(
// CHECK-NEXT: arith.mulf %arg0, %arg0
// CHECK-NEXT: return
func.func @square(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %y = math.powf %x, %two : f32
  return %y : f32
}

// CHECK-LABEL: func @in_hardware(
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: math.floor
func.func @in_hardware(%x: f32) -> f32 {
  %root = math.sqrt %x : f32
  %y = math.floor %root : f32
  return %y : f32
}

// CHECK-LABEL: func @exp_of_negated_block(
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK-NEXT: ^bb0(%[[X:.*]]: f32, %{{.*}}: f32)
// CHECK-NEXT: arith.minnumf %[[X]]
// CHECK-NOT: linalg.generic
#same = affine_map<(i) -> (i)>
#each = {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
func.func @exp_of_negated_block(%x: tensor<8xf32>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %negated = linalg.generic #each ins(%x : tensor<8xf32>) outs(%empty : tensor<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %y = arith.negf %in : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  %result = linalg.generic #each ins(%negated : tensor<8xf32>) outs(%empty : tensor<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %y = math.exp %in : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  return %result : tensor<8xf32>
}
