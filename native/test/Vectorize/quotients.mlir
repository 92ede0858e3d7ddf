// RUN: triton-riscv-opt %s --trv-divide-by-reciprocals --trv-widen-loops | FileCheck %s

// CHECK-LABEL: func @uniform(
// CHECK: arith.divf %{{.*}}, %arg2 : f32
// CHECK-COUNT-2: math.fma {{.*}} : vector<
// CHECK: llvm.intr.expect
// CHECK-NEXT: scf.if
// CHECK: arith.divf {{.*}} : vector<
func.func @uniform(%p: i64, %q: i64, %uniform: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 4 : i64
  %out = arith.constant 4 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : f32
    %y = arith.divf %x, %uniform : f32
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : f32
    trv.yield
  }
  return
}

// CHECK-LABEL: func @short(
// CHECK-NOT: math.fma
func.func @short(%p: i64, %q: i64, %uniform: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 4 : i64
  %out = arith.constant 4 : i64
  %end = arith.constant 8 : i64
  trv.loop %c0 to %end of 8 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : f32
    %y = arith.divf %x, %uniform : f32
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : f32
    trv.yield
  }
  return
}

// CHECK-LABEL: func @varying(
// CHECK: llvm.riscv.vfrec7
// CHECK: llvm.riscv.vcpop
// CHECK-COUNT-7: math.fma {{.*}} : vector<
// CHECK: scf.if
// CHECK: scf.if
// CHECK: arith.divf {{.*}} : vector<
func.func @varying(%p: i64, %q: i64, %uniform: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 4 : i64
  %out = arith.constant 4 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : f32
    %y = arith.divf %uniform, %x : f32
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : f32
    trv.yield
  }
  return
}
