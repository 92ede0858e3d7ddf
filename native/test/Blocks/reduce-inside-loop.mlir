// RUN: triton-riscv-opt %s --trv-reduce-inside-loops | FileCheck %s

#same = affine_map<(i) -> (i)>
#each = {indexing_maps = [#same, #same, #same], iterator_types = ["parallel"]}

// CHECK-LABEL: func @largest(
// CHECK: scf.for {{.*}} -> (tensor<f32>)
// CHECK-NEXT: linalg.reduce
func.func @largest(%first: tensor<4096xf32>, %term: tensor<4096xf32>, %n: i32) -> tensor<f32> {
  %neutral = arith.constant 0xFF800000 : f32
  %last = scf.for %k = %n to %n step %n iter_args(%sofar = %first) -> tensor<4096xf32> : i32 {
    %next = linalg.generic #each ins(%sofar, %term : tensor<4096xf32>, tensor<4096xf32>)
        outs(%first : tensor<4096xf32>) {
    ^bb0(%a: f32, %b: f32, %out: f32):
      %c = arith.maximumf %a, %b : f32
      linalg.yield %c : f32
    } -> tensor<4096xf32>
    scf.yield %next : tensor<4096xf32>
  }
  %empty = tensor.empty() : tensor<f32>
  %start = linalg.fill ins(%neutral : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  %all = linalg.reduce { arith.maximumf } ins(%last : tensor<4096xf32>) outs(%start : tensor<f32>)
      dimensions = [0]
  return %all : tensor<f32>
}

// CHECK-LABEL: func @sum(
// The kernel has fixed the order of these additions.
// CHECK: scf.for {{.*}} -> (tensor<4096xf32>)
// CHECK: scf.yield
// CHECK: linalg.reduce
func.func @sum(%first: tensor<4096xf32>, %term: tensor<4096xf32>, %n: i32) -> tensor<f32> {
  %neutral = arith.constant -0.0 : f32
  %last = scf.for %k = %n to %n step %n iter_args(%sofar = %first) -> tensor<4096xf32> : i32 {
    %next = linalg.generic #each ins(%sofar, %term : tensor<4096xf32>, tensor<4096xf32>)
        outs(%first : tensor<4096xf32>) {
    ^bb0(%a: f32, %b: f32, %out: f32):
      %c = arith.addf %a, %b : f32
      linalg.yield %c : f32
    } -> tensor<4096xf32>
    scf.yield %next : tensor<4096xf32>
  }
  %empty = tensor.empty() : tensor<f32>
  %start = linalg.fill ins(%neutral : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  %all = linalg.reduce { arith.addf } ins(%last : tensor<4096xf32>) outs(%start : tensor<f32>)
      dimensions = [0]
  return %all : tensor<f32>
}
