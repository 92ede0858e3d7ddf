// RUN: triton-riscv-opt %s --trv-lower-narrow-floats --trv-vectorize | FileCheck %s

// CHECK-LABEL: func @every_second(
// CHECK-NOT: strided
// CHECK: "llvm.vp.load"{{.*}} -> vector<[16]xf32>
// CHECK: "llvm.riscv.vnsrl"
// CHECK: "llvm.riscv.vwaddu"
// CHECK: "llvm.vp.store"{{.*}} : (vector<[16]xf32>
func.func @every_second(%p: i64, %q: i64, %uniform: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 8 : i64
  %out = arith.constant 8 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : f32
    %y = arith.negf %x : f32
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : f32
    trv.yield
  }
  return
}

// A loaded NaN may have any bits.
// CHECK-LABEL: func @rounded_load(
// CHECK: "llvm.riscv.vnclipu"
// CHECK: arith.select
func.func @rounded_load(%p: i64, %q: i64, %uniform: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 4 : i64
  %out = arith.constant 2 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : f32
    %y = arith.truncf %x : f32 to bf16
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : bf16
    trv.yield
  }
  return
}

// CHECK-LABEL: func @rounded_product(
// CHECK-NOT: arith.cmpf
// CHECK: "llvm.riscv.vfmul"
// CHECK: "llvm.riscv.vnclipu"
func.func @rounded_product(%p: i64, %q: i64, %uniform: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 4 : i64
  %out = arith.constant 2 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : f32
    %product = arith.mulf %x, %uniform : f32
    %y = arith.truncf %product : f32 to bf16
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : bf16
    trv.yield
  }
  return
}

// CHECK-LABEL: func @nearest(
// CHECK-NOT: math.roundeven
// CHECK: "llvm.riscv.vfcvt.x.f.v"
func.func @nearest(%p: i64, %q: i64, %uniform: f32) {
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
    %whole = math.roundeven %x : f32
    %y = arith.fptosi %whole : f32 to i32
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : i32
    trv.yield
  }
  return
}

// CHECK-LABEL: func @bytes(
// CHECK: "llvm.riscv.vwmul"
func.func @bytes(%p: i64, %q: i64, %uniform: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %in = arith.constant 1 : i64
  %out = arith.constant 2 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %read = arith.muli %j, %in : i64
    %from = arith.addi %p, %read : i64
    %x = trv.load %from if %true else %uniform : i8
    %a = arith.extsi %x : i8 to i16
    %b = arith.extsi %uniform : i8 to i16
    %y = arith.muli %a, %b : i16
    %written = arith.muli %j, %out : i64
    %to = arith.addi %q, %written : i64
    trv.store %y to %to if %true : i16
    trv.yield
  }
  return
}

// CHECK-LABEL: func @bounded(
// CHECK: "llvm.riscv.vfmin"{{.*}}, f32, i64)
func.func @bounded(%p: i64, %most: f32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %end = arith.constant 256 : i64
  trv.loop %c0 to %end of 256 parallel vector {
  ^bb0(%j: i64):
    %offset = arith.muli %j, %c4 : i64
    %at = arith.addi %p, %offset : i64
    %x = trv.load %at if %true else %most : f32
    %y = arith.minnumf %x, %most : f32
    trv.store %y to %at if %true : f32
    trv.yield
  }
  return
}

// A uniform value that only a vector can reduce sets the width too.
// CHECK-LABEL: func @uniform_summands(
// CHECK: llvm.vp.reduce.xor{{.*}}vector<[{{[1-8]}}]xi64>
func.func @uniform_summands(%p: i64, %q: i64, %x: i64, %y: i64, %end: i64) {
  %c0 = arith.constant 0 : i64
  trv.loop %c0 to %end of 32 independent vector {
  ^bb0(%j: i64):
    trv.accumulate %x, %y into %p, %q by "arith.xori" : i64, i64
    trv.yield
  }
  return
}
