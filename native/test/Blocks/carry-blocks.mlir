// RUN: triton-riscv-opt %s --trv-carry-blocks | FileCheck %s

#id = affine_map<(i) -> (i)>

// CHECK-LABEL: func @advance(
// CHECK-NOT: trv.buffer
// CHECK: scf.for {{.*}} iter_args(%[[OFFSET:.*]] = %c0_i64) -> (i64)
// CHECK-NEXT: arith.addi %[[OFFSET]], %arg2
func.func @advance(%pointers: tensor<8xi64>, %n: i64, %step: i64) -> tensor<8xi64> {
  %empty = tensor.empty() : tensor<8xi64>
  %last = scf.for %k = %step to %n step %step iter_args(%p = %pointers) -> tensor<8xi64> : i64 {
    %next = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
        ins(%p : tensor<8xi64>) outs(%empty : tensor<8xi64>) {
    ^bb0(%in: i64, %out: i64):
      %sum = arith.addi %in, %step : i64
      linalg.yield %sum : i64
    } -> tensor<8xi64>
    scf.yield %next : tensor<8xi64>
  }
  return %last : tensor<8xi64>
}

// CHECK-LABEL: func @choose(
// CHECK: %[[BUFFER:.*]] = trv.buffer 32
// CHECK: scf.if
// CHECK-NEXT: trv.commit %arg1 to %[[BUFFER]]
// CHECK: else
// CHECK-NEXT: trv.commit %arg2 to %[[BUFFER]]
// CHECK: trv.view %[[BUFFER]]
func.func @choose(%c: i1, %a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %r = scf.if %c -> tensor<8xf32> {
    scf.yield %a : tensor<8xf32>
  } else {
    scf.yield %b : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
