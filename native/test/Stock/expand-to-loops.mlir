// RUN: triton-riscv-opt %s --trv-expand-to-loops --cse | FileCheck %s --implicit-check-not=trv.

// CHECK-LABEL: func.func @scan(
// CHECK: scf.for %[[STEP:.*]] = %c1 to %c8 step %c1 iter_args(%[[RUNNING:.*]] = %
// CHECK: %[[AT:.*]] = arith.subi %c7, %[[STEP]]
// CHECK: %[[NEXT:.*]] = tensor.extract %arg0[%[[AT]]]
// CHECK: %[[BOTH:.*]] = arith.subi %[[RUNNING]], %[[NEXT]]
// CHECK: memref.store %[[BOTH]], %{{.*}}[%[[AT]]]
func.func @scan(%x: tensor<8xi32>) -> tensor<8xi32> {
  %r = trv.scan %x along 0 {reverse} : (tensor<8xi32>) -> tensor<8xi32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.subi %a, %b : i32
    trv.yield %c : i32
  }
  return %r : tensor<8xi32>
}

// CHECK-LABEL: func.func @histogram(
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %{{.*}}, %c4_i32
// CHECK-NEXT: scf.if %[[INSIDE]]
func.func @histogram(%x: tensor<8xi32>) -> tensor<4xi32> {
  %r = trv.histogram %x : tensor<8xi32> -> tensor<4xi32>
  return %r : tensor<4xi32>
}

// A line starts from its first element, and its result is stored once.
// CHECK-LABEL: func.func @reduce(
// CHECK: scf.for %[[ROW:.*]] = %c0 to %c2
// CHECK: %[[FIRST:.*]] = tensor.extract %arg0[%[[ROW]], %c0]
// CHECK: %[[ALL:.*]] = scf.for %{{.*}} = %c1 to %c8 step %c1 iter_args(%{{.*}} = %[[FIRST]])
// CHECK-NOT: memref.store
// CHECK: memref.store %[[ALL]], %{{.*}}[%[[ROW]]]
func.func @reduce(%x: tensor<2x8xi32>) -> tensor<2xi32> {
  %r = trv.reduce %x along 1 : (tensor<2x8xi32>) -> tensor<2xi32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.subi %a, %b : i32
    trv.yield %c : i32
  }
  return %r : tensor<2xi32>
}
