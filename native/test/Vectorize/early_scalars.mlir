// RUN: triton-riscv-opt %s --trv-load-scalars-early | FileCheck %s

// CHECK-LABEL: func @early(
// CHECK: trv.load
// CHECK-NEXT: arith.mulf
func.func @early(%x: vector<[8]xf32>, %at: i64) -> vector<[8]xf32> {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  %square = arith.mulf %x, %x : vector<[8]xf32>
  %scalar = trv.load %at if %true else %zero : f32
  %scalars = vector.broadcast %scalar : f32 to vector<[8]xf32>
  %sum = arith.addf %square, %scalars : vector<[8]xf32>
  return %sum : vector<[8]xf32>
}

// CHECK-LABEL: func @not_past_a_store(
// CHECK: trv.store
// CHECK: trv.load
func.func @not_past_a_store(%x: vector<[8]xf32>, %at: i64, %other: i64) -> vector<[8]xf32> {
  %true = arith.constant true
  %zero = arith.constant 0.0 : f32
  %square = arith.mulf %x, %x : vector<[8]xf32>
  trv.store %zero to %other if %true : f32
  %scalar = trv.load %at if %true else %zero : f32
  %scalars = vector.broadcast %scalar : f32 to vector<[8]xf32>
  %sum = arith.addf %square, %scalars : vector<[8]xf32>
  return %sum : vector<[8]xf32>
}

// CHECK-LABEL: func @extended(
// CHECK: trv.load
// CHECK-NEXT: arith.muli
func.func @extended(%x: vector<[8]xi16>, %at: i64) -> vector<[8]xi16> {
  %true = arith.constant true
  %zero = arith.constant 0 : i8
  %square = arith.muli %x, %x : vector<[8]xi16>
  %byte = trv.load %at if %true else %zero : i8
  %scalar = arith.extsi %byte : i8 to i16
  %scalars = vector.broadcast %scalar : i16 to vector<[8]xi16>
  %sum = arith.addi %square, %scalars : vector<[8]xi16>
  return %sum : vector<[8]xi16>
}
