// RUN: triton-riscv-opt %s --trv-fuse | FileCheck %s

#same = affine_map<(i, j) -> (i, j)>
#each = {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]}

// A uniform factor is computed in place. The gathered block is index arithmetic too, but needs memory.
// CHECK: %[[TABLE:.*]] = trv.buffer 64
// CHECK: trv.loop
// CHECK: trv.dot [1, 4, 4, 4] lhs
// CHECK-NEXT: ^bb0
// CHECK-NEXT: trv.yield %arg0
// CHECK: initial
// CHECK: trv.load
// CHECK: epilogue
// CHECK: trv.store {{.*}} {scratch}
func.func @gathered(%x: i32, %at: index) {
  %empty = tensor.empty() : tensor<4x4xi32>
  %xs = linalg.fill ins(%x : i32) outs(%empty : tensor<4x4xi32>) -> tensor<4x4xi32>
  %table = linalg.generic #each outs(%empty : tensor<4x4xi32>) {
  ^bb0(%out: i32):
    %j = linalg.index 1 : index
    %n = arith.index_cast %j : index to i32
    linalg.yield %n : i32
  } -> tensor<4x4xi32>
  %first = linalg.generic #each outs(%empty : tensor<4x4xi32>) {
  ^bb0(%out: i32):
    %n = tensor.extract %table[%at, %at] : tensor<4x4xi32>
    linalg.yield %n : i32
  } -> tensor<4x4xi32>
  %d = linalg.matmul ins(%xs, %xs : tensor<4x4xi32>, tensor<4x4xi32>)
      outs(%first : tensor<4x4xi32>) -> tensor<4x4xi32>
  return
}
