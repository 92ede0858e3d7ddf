// RUN: triton-riscv-opt %s --trv-store-directly | FileCheck %s

// CHECK-LABEL: func @bounded(
// CHECK-DAG: arith.addi %arg1, %c256_i64
// CHECK-DAG: arith.addi %arg0, %c63_i64
// CHECK: %[[TARGET:.*]] = scf.if %[[CLASH:.*]] -> (i64)
// CHECK: %[[TO:.*]] = arith.addi %[[TARGET]]
// CHECK: trv.store {{.*}} to %[[TO]] if %true : i8
// CHECK: scf.if %[[CLASH]]
// CHECK-NEXT: trv.loop {{.*}} cold
func.func @bounded(%p: i64, %q: i64, %n: i64, %other: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %buffer = trv.buffer 256
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %offset = arith.remui %i, %c64 : i64
    %from = arith.addi %p, %offset : i64
    %x = trv.load %from if %true else %other : i8
    %to = arith.addi %buffer, %i : i64
    trv.store %x to %to if %true {scratch} : i8
    trv.yield
  }
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %from = arith.addi %buffer, %i : i64
    %x = trv.load %from if %true else %other {scratch} : i8
    %to = arith.addi %q, %i : i64
    %differs = arith.cmpi ne, %i, %n : i64
    trv.store %x to %to if %true : i8
    trv.yield
  }
  return
}

// CHECK-LABEL: func @gathered(
// CHECK-NOT: scf.if
func.func @gathered(%p: i64, %q: i64, %n: i64, %other: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %buffer = trv.buffer 256
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %byte = trv.load %n if %true else %other : i8
    %offset = arith.extui %byte : i8 to i64
    %from = arith.addi %p, %offset : i64
    %x = trv.load %from if %true else %other : i8
    %to = arith.addi %buffer, %i : i64
    trv.store %x to %to if %true {scratch} : i8
    trv.yield
  }
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %from = arith.addi %buffer, %i : i64
    %x = trv.load %from if %true else %other {scratch} : i8
    %to = arith.addi %q, %i : i64
    %differs = arith.cmpi ne, %i, %n : i64
    trv.store %x to %to if %true : i8
    trv.yield
  }
  return
}

// CHECK-LABEL: func @has_gaps(
// CHECK-NOT: scf.if
func.func @has_gaps(%p: i64, %q: i64, %n: i64, %other: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %buffer = trv.buffer 256
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %offset = arith.remui %i, %c64 : i64
    %from = arith.addi %p, %offset : i64
    %x = trv.load %from if %true else %other : i8
    %to = arith.addi %buffer, %i : i64
    trv.store %x to %to if %true {scratch} : i8
    trv.yield
  }
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %from = arith.addi %buffer, %i : i64
    %x = trv.load %from if %true else %other {scratch} : i8
    %to = arith.addi %q, %i : i64
    %differs = arith.cmpi ne, %i, %n : i64
    trv.store %x to %to if %differs : i8
    trv.yield
  }
  return
}
