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
