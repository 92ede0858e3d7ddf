// RUN: triton-riscv-opt %s --trv-guard-division | FileCheck %s

// CHECK-LABEL: @signed
// CHECK: %[[D:.*]] = llvm.freeze %arg1
// CHECK: %[[RISKY:.*]] = arith.cmpi ule
// CHECK: %[[SAFE:.*]] = arith.select %[[RISKY]], %[[ONE:.*]], %[[D]]
// CHECK: %[[FACTOR:.*]] = arith.select %[[RISKY]], %[[D]], %[[ONE]]
// CHECK: %[[Q:.*]] = arith.divsi %arg0, %[[SAFE]]
// CHECK: %[[R:.*]] = arith.muli %[[Q]], %[[FACTOR]]
// CHECK: return %[[R]]
func.func @signed(%x: vector<[4]xi32>, %d: vector<[4]xi32>) -> vector<[4]xi32> {
  %q = arith.divsi %x, %d : vector<[4]xi32>
  return %q : vector<[4]xi32>
}

// CHECK-LABEL: @uniform_divisor
// CHECK: %[[SAFE:.*]] = arith.select {{.*}} : i32
// CHECK: %[[ALL:.*]] = vector.broadcast %[[SAFE]]
// CHECK: %[[R:.*]] = arith.remui %arg0, %[[ALL]]
// CHECK: return %[[R]]
func.func @uniform_divisor(%x: vector<8xi32>, %d: i32) -> vector<8xi32> {
  %all = vector.broadcast %d : i32 to vector<8xi32>
  %r = arith.remui %x, %all : vector<8xi32>
  return %r : vector<8xi32>
}

// CHECK-LABEL: @constants
// CHECK-NOT: arith.select
// CHECK: arith.divsi
// CHECK-NEXT: arith.divui
// CHECK: arith.select
// CHECK: arith.remsi
func.func @constants(%x: i32) -> i32 {
  %seven = arith.constant 7 : i32
  %minus = arith.constant -1 : i32
  %a = arith.divsi %x, %seven : i32
  %b = arith.divui %a, %minus : i32
  %c = arith.remsi %b, %minus : i32
  return %c : i32
}
