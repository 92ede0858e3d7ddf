// RUN: triton-riscv-opt %s --trv-outline-long-code='longest=3 piece=2' | FileCheck %s
// RUN: triton-riscv-opt %s --trv-outline-long-code | FileCheck %s --check-prefix=WHOLE

// WHOLE-NOT: call

// The body of a loop is cut too, and each piece has its own constants.
// CHECK-LABEL: func @looped(
// CHECK: scf.for %[[INDEX:[^ ]*]] = %arg0
// CHECK-NEXT: %[[FIRST:.*]]:2 = func.call @looped.part0(%arg2, %[[INDEX]])
// CHECK-NEXT: %[[LAST:.*]] = func.call @looped.part1(%[[FIRST]]#1, %[[FIRST]]#0)
// CHECK-NEXT: scf.yield %[[LAST]]
// CHECK: func private @looped.part0({{.*}} #llvm.linkage<internal>
// CHECK-NEXT: arith.constant 3
func.func @looped(%n: i32) -> i32 {
  %three = arith.constant 3 : i32
  %r = scf.for %k = %n to %n step %n iter_args(%x = %n) -> i32 : i32 {
    %a = arith.muli %x, %three : i32
    %b = arith.addi %a, %k : i32
    %c = arith.muli %b, %three : i32
    %d = arith.addi %c, %a : i32
    scf.yield %d : i32
  }
  return %r : i32
}

// CHECK-LABEL: func @vectors(
// CHECK: %[[SLOT:.*]] = llvm.alloca {{.*}} x vector<[4]xi32>
// CHECK-NEXT: call @vectors.part0(%arg0, %[[SLOT]])
// CHECK-NEXT: llvm.load %[[SLOT]]
func.func @vectors(%x: vector<[4]xi32>) -> vector<[4]xi32> {
  %a = arith.muli %x, %x : vector<[4]xi32>
  %b = arith.muli %a, %a : vector<[4]xi32>
  %c = arith.muli %b, %b : vector<[4]xi32>
  %d = arith.muli %c, %c : vector<[4]xi32>
  return %d : vector<[4]xi32>
}
