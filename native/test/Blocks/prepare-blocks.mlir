// RUN: triton-riscv-opt %s --trv-prepare-blocks | FileCheck %s
// RUN: triton-riscv-opt %s --trv-split-extremes --trv-reduce-in-chunks | FileCheck %s

// CHECK-LABEL: func @argmin(
// CHECK: linalg.reduce
// CHECK: arith.minui
// CHECK: arith.cmpi eq
// CHECK: linalg.reduce
// CHECK: arith.minsi
func.func @argmin(%values: tensor<256xi8>, %indices: tensor<256xi32>) -> tensor<i32> {
  %r:2 = trv.reduce %values, %indices along 0
      : (tensor<256xi8>, tensor<256xi32>) -> (tensor<i8>, tensor<i32>) {
  ^bb0(%a: i8, %i: i32, %b: i8, %j: i32):
    %same = arith.cmpi eq, %a, %b : i8
    %later = arith.cmpi sgt, %i, %j : i32
    %more = arith.cmpi ugt, %a, %b : i8
    %second = arith.select %same, %later, %more : i1
    %value = arith.select %second, %b, %a : i8
    %index = arith.select %second, %j, %i : i32
    trv.yield %value, %index : i8, i32
  }
  return %r#1 : tensor<i32>
}

// A tie goes to the later operand whatever its index, so the order must be kept.
// CHECK-LABEL: func @last_tie(
// CHECK: trv.reduce {{.*}} along 1 : (tensor<16x16xi8>, tensor<16x16xi32>)
// CHECK: trv.reduce {{.*}} along 0 : (tensor<16xi8>, tensor<16xi32>)
func.func @last_tie(%values: tensor<256xi8>, %indices: tensor<256xi32>) -> tensor<i32> {
  %r:2 = trv.reduce %values, %indices along 0
      : (tensor<256xi8>, tensor<256xi32>) -> (tensor<i8>, tensor<i32>) {
  ^bb0(%a: i8, %i: i32, %b: i8, %j: i32):
    %first = arith.cmpi sgt, %a, %b : i8
    %value = arith.select %first, %a, %b : i8
    %index = arith.select %first, %i, %j : i32
    trv.yield %value, %index : i8, i32
  }
  return %r#1 : tensor<i32>
}
