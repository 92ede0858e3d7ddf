// RUN: triton-riscv-opt %s --trv-carry-in-buffers | FileCheck %s

// Both blocks are copied out before either is written, so they can trade places.
// CHECK-LABEL: func.func @swap(
// CHECK-COUNT-4: memref.alloc
// CHECK: scf.for {{.*}} iter_args(%[[A:.*]] = %{{.*}}, %[[B:.*]] = %{{.*}}) -> (memref<4xf32>, memref<4xf32>)
// CHECK-DAG: memref.copy %[[A]]
// CHECK-DAG: memref.copy %[[B]]
// CHECK-COUNT-2: bufferization.materialize_in_destination
// CHECK-NEXT: scf.yield
func.func @swap(%x: tensor<4xf32>, %y: tensor<4xf32>, %n: i32) -> tensor<4xf32> {
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %y) -> (tensor<4xf32>, tensor<4xf32>) : i32 {
    scf.yield %b, %a : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @shared_empty(
// CHECK-COUNT-2: tensor.empty
// CHECK-NEXT: return
func.func @shared_empty() -> (tensor<4xf32>, tensor<4xf32>) {
  %e = tensor.empty() : tensor<4xf32>
  return %e, %e : tensor<4xf32>, tensor<4xf32>
}

// Scalars travel as they are.
// CHECK-LABEL: func.func @while(
// CHECK: scf.while {{.*}} : (memref<4xf32>, i1) -> (memref<4xf32>, i1)
func.func @while(%x: tensor<4xf32>, %c: i1) -> tensor<4xf32> {
  %r:2 = scf.while (%a = %x, %more = %c) : (tensor<4xf32>, i1) -> (tensor<4xf32>, i1) {
    scf.condition(%more) %a, %more : tensor<4xf32>, i1
  } do {
  ^bb0(%a: tensor<4xf32>, %more: i1):
    scf.yield %a, %more : tensor<4xf32>, i1
  }
  return %r#0 : tensor<4xf32>
}
