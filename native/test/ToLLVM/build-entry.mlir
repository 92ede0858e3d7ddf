// RUN: triton-riscv-opt %s --trv-build-entry --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: name=k symbol=k_programs arena_bytes=0 arguments=f32,i1
// CHECK: func.func @k_programs
// CHECK: llvm.load {{.*}} -> f32
// CHECK: llvm.getelementptr %arg0[8]
// CHECK-NEXT: llvm.load {{.*}} -> i8
// CHECK: cf.cond_br %{{.*}}, ^[[LOOP:.*]](%arg3 : i32)
// CHECK-NOT: llvm.load
// CHECK: cf.cond_br %{{.*}}, ^[[LOOP]](
func.func @k(%a: f32, %b: i1, %x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %m: i64) {
  return
}

// -----

// expected-error @below {{its last arguments are three program ids}}
func.func @no_hidden_arguments(%a: f32) {
  return
}

// -----

// expected-error @below {{argument 0 has type 'i128'}}
func.func @wide(%a: i128, %x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %m: i64) {
  return
}

// -----

// expected-error @below {{expected one kernel (a public func.func), found 0}}
module {}
