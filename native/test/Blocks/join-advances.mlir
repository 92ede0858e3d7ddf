// RUN: triton-riscv-opt %s --trv-carry-blocks | FileCheck %s

#same = affine_map<(i) -> (i)>
#each = {indexing_maps = [#same, #same], iterator_types = ["parallel"]}

// CHECK: %[[BOTH:.*]] = arith.addi %arg1, %arg2
// CHECK: linalg.generic {{.*}} ins(%arg0
// CHECK: arith.addi %in, %[[BOTH]]
// CHECK-NOT: linalg.generic
func.func @twice(%p: tensor<8xi64>, %a: i64, %b: i64) -> tensor<8xi64> {
  %q = linalg.generic #each ins(%p : tensor<8xi64>) outs(%p : tensor<8xi64>) {
  ^bb0(%in: i64, %out: i64):
    %sum = arith.addi %in, %a : i64
    linalg.yield %sum : i64
  } -> tensor<8xi64>
  %r = linalg.generic #each ins(%q : tensor<8xi64>) outs(%p : tensor<8xi64>) {
  ^bb0(%in: i64, %out: i64):
    %sum = arith.addi %in, %b : i64
    linalg.yield %sum : i64
  } -> tensor<8xi64>
  return %r : tensor<8xi64>
}
