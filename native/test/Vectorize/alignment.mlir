// RUN: triton-riscv-opt %s --trv-vectorize | FileCheck %s

// An address is aligned for one element, not for a vector.
// CHECK: "llvm.vp.load"({{.*}}) : (!llvm.ptr {llvm.align = 2 : i64},
// CHECK: "llvm.vp.store"({{.*}}) : (vector<{{.*}}>, !llvm.ptr {llvm.align = 2 : i64},
func.func @copy(%p: i64, %q: i64, %zero: i16, %first: i64, %end: i64) {
  %true = arith.constant true
  %c2 = arith.constant 2 : i64
  trv.loop %first to %end of 64 parallel vector {
  ^bb0(%j: i64):
    %offset = arith.muli %j, %c2 : i64
    %from = arith.addi %p, %offset : i64
    %to = arith.addi %q, %offset : i64
    %v = trv.load %from if %true else %zero : i16
    trv.store %v to %to if %true : i16
    trv.yield
  }
  return
}

// A pair is aligned as one of its halves, whether the next one is adjacent or not.
// CHECK-LABEL: func @pairs(
// CHECK: "llvm.vp.load"({{.*}}) : (!llvm.ptr {llvm.align = 4 : i64}, {{.*}} -> vector<{{.*}}xi32>
// CHECK-COUNT-2: "llvm.experimental.vp.strided.store"({{.*}}) : (vector<{{.*}}xi32>, !llvm.ptr {llvm.align = 4 : i64},
func.func @pairs(%p: i64, %q: i64, %zero: i64, %first: i64, %end: i64) {
  %true = arith.constant true
  %c8 = arith.constant 8 : i64
  %c24 = arith.constant 24 : i64
  trv.loop %first to %end of 64 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %c8 : i64
    %written = arith.muli %j, %c24 : i64
    %from = arith.addi %p, %read : i64
    %to = arith.addi %q, %written : i64
    %v = trv.load %from if %true else %zero {paired} : i64
    trv.store %v to %to if %true {paired} : i64
    trv.yield
  }
  return
}
