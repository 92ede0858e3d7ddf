// RUN: triton-riscv-opt %s --trv-lower-scalar-access | FileCheck %s

// CHECK-LABEL: @masked
// CHECK: scf.if %arg1
// CHECK: llvm.load volatile {{.*}}alignment = 8
// CHECK: else
// CHECK-NEXT: scf.yield %arg2
// CHECK: scf.if %arg1
// CHECK: llvm.store
func.func @masked(%p: i64, %mask: i1, %other: f64) {
  %v = trv.load %p if %mask else %other {isVolatile} : f64
  trv.store %v to %p if %mask : f64
  return
}

// CHECK-LABEL: @boolean
// CHECK-NOT: scf.if
// CHECK: llvm.load {{.*}} -> i8
// CHECK: arith.cmpi ne
// CHECK-NOT: scf.if
// CHECK: llvm.store {{.*}} : i8
func.func @boolean(%p: i64) {
  %true = arith.constant true
  %v = trv.load %p if %true else %true : i1
  trv.store %v to %p if %true : i1
  return
}
