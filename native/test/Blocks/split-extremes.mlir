// RUN: triton-riscv-opt %s --trv-split-extremes | FileCheck %s

// CHECK-LABEL: func @index(
// CHECK: arith.maxnumf
// CHECK: arith.minsi
// CHECK-NOT: scf.if
func.func @index(%x: tensor<8xf32>, %i: tensor<8xi32>) -> tensor<i32> {
  %r:2 = trv.reduce %x, %i along 0 : (tensor<8xf32>, tensor<8xi32>) -> (tensor<f32>, tensor<i32>) {
  ^bb0(%a: f32, %m: i32, %b: f32, %n: i32):
    %more = arith.cmpf ogt, %a, %b : f32
    %same = arith.cmpf oeq, %a, %b : f32
    %lower = arith.cmpi slt, %m, %n : i32
    %nan = arith.cmpf uno, %b, %b : f32
    %wins = arith.select %same, %lower, %more : i1
    %first = arith.ori %wins, %nan : i1
    %value = arith.select %first, %a, %b : f32
    %index = arith.select %first, %m, %n : i32
    trv.yield %value, %index : f32, i32
  }
  return %r#1 : tensor<i32>
}

// Which zero it is takes a third reduction, but only if it is one.
// CHECK-LABEL: func @value(
// CHECK: arith.maxnumf
// CHECK: scf.if
// CHECK: linalg.reduce
func.func @value(%x: tensor<8xf32>, %i: tensor<8xi32>) -> tensor<f32> {
  %r:2 = trv.reduce %x, %i along 0 : (tensor<8xf32>, tensor<8xi32>) -> (tensor<f32>, tensor<i32>) {
  ^bb0(%a: f32, %m: i32, %b: f32, %n: i32):
    %more = arith.cmpf ogt, %a, %b : f32
    %same = arith.cmpf oeq, %a, %b : f32
    %lower = arith.cmpi slt, %m, %n : i32
    %nan = arith.cmpf uno, %b, %b : f32
    %wins = arith.select %same, %lower, %more : i1
    %first = arith.ori %wins, %nan : i1
    %value = arith.select %first, %a, %b : f32
    %index = arith.select %first, %m, %n : i32
    trv.yield %value, %index : f32, i32
  }
  return %r#0 : tensor<f32>
}

// NaN wins here whatever its index, which no plain reduction repeats.
// CHECK-LABEL: func @first_nan(
// CHECK-NEXT: trv.reduce
func.func @first_nan(%x: tensor<8xf32>, %i: tensor<8xi32>) -> tensor<i32> {
  %r:2 = trv.reduce %x, %i along 0 : (tensor<8xf32>, tensor<8xi32>) -> (tensor<f32>, tensor<i32>) {
  ^bb0(%a: f32, %m: i32, %b: f32, %n: i32):
    %more = arith.cmpf ogt, %a, %b : f32
    %same = arith.cmpf oeq, %a, %b : f32
    %lower = arith.cmpi slt, %m, %n : i32
    %nan = arith.cmpf uno, %a, %a : f32
    %wins = arith.select %same, %lower, %more : i1
    %first = arith.ori %wins, %nan : i1
    %value = arith.select %first, %a, %b : f32
    %index = arith.select %first, %m, %n : i32
    trv.yield %value, %index : f32, i32
  }
  return %r#1 : tensor<i32>
}
