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

// The kernel's memory is not aligned as the buffer was.
// CHECK-LABEL: func @pairs(
// CHECK: %[[TARGET:.*]] = scf.if
// CHECK: %[[TO:.*]] = arith.addi %[[TARGET]]
// CHECK: trv.store {{.*}} to %[[TO]] if %true {paired} : i64
func.func @pairs(%q: i64, %x: i64) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %c256 = arith.constant 256 : i64
  %buffer = trv.buffer 2048
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %offset = arith.muli %i, %c8 : i64
    %first = trv.load %x if %true else %c0 : i64
    %to = arith.addi %buffer, %offset : i64
    trv.store %first to %to if %true {scratch} : i64
    trv.yield
  }
  trv.loop %c0 to %c256 of 256 parallel {
  ^bb0(%i: i64):
    %offset = arith.muli %i, %c8 : i64
    %from = arith.addi %buffer, %offset : i64
    %pair = trv.load %from if %true else %c0 {scratch} : i64
    %to = arith.addi %q, %offset : i64
    trv.store %pair to %to if %true {paired} : i64
    trv.yield
  }
  return
}
