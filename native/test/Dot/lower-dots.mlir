// RUN: triton-riscv-opt %s --trv-lower-dots | FileCheck %s
// RUN: triton-riscv-opt %s --trv-lower-dots=vector-bits=0 | FileCheck %s --check-prefix=SCALAR

// Sixteen rows are two tiles of six and one of four. A turn takes eight elements of the sum, or two.
// CHECK: trv.loop {{.*}} of 64 independent vector usually 32 attributes {width = array<i32: 4, 32>}
// CHECK: trv.loop {{.*}} of 2 independent
// CHECK: :6 = trv.loop {{.*}} of 4 independent carries
// CHECK-COUNT-48: trv.multiply_add {{.*}} : i16 -> i32
// CHECK-NOT: trv.multiply_add
// CHECK-COUNT-6: trv.store
// CHECK: :4 = trv.loop {{.*}} of 16 independent carries
// SCALAR-NOT: vector
// SCALAR: :16 = trv.loop {{.*}} of 8 independent carries
func.func @tiles(%p: i64, %mask: i1, %zero: i32) {
  trv.dot [1, 16, 64, 32] lhs {
  ^bb0(%batch: i64, %row: i64, %k: i64):
    %x = arith.trunci %row : i64 to i16
    trv.yield %x : i16
  } rhs {
  ^bb0(%batch: i64, %k: i64, %column: i64):
    %x = arith.trunci %column : i64 to i16
    trv.yield %x : i16
  } initial {
  ^bb0(%batch: i64, %row: i64, %column: i64):
    trv.yield %zero : i32
  } epilogue {
  ^bb0(%batch: i64, %row: i64, %column: i64, %sum: i32):
    trv.store %sum to %p if %mask : i32
    trv.yield
  }
  return
}
