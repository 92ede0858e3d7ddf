// RUN: triton-riscv-opt %s --canonicalize | FileCheck %s

// A tie goes to the even neighbour, the largest f32 to infinity, and any NaN to one.
// CHECK-DAG: %[[EVEN:.*]] = arith.constant 16258 : i16
// CHECK-DAG: %[[INFINITY:.*]] = arith.constant 32640 : i16
// CHECK-DAG: %[[NAN:.*]] = arith.constant 32704 : i16
// CHECK: return %[[EVEN]], %[[INFINITY]], %[[NAN]]
func.func @constants() -> (i16, i16, i16) {
  %tie = arith.constant 0x3F818000 : f32
  %largest = arith.constant 0x7F7FFFFF : f32
  %nan = arith.constant 0xFFFFFFFF : f32
  %a = trv.round_to_bfloat %tie
  %b = trv.round_to_bfloat %largest
  %c = trv.round_to_bfloat %nan
  return %a, %b, %c : i16, i16, i16
}
