// RUN: triton-riscv-opt %s --trv-lower-dots | FileCheck %s

// Up to three rows read the right factor where it lies. More pack it.
// CHECK-LABEL: func @in_place(
// CHECK: %[[FEW:.*]] = arith.cmpi ule, %arg2, %c3_i64
// CHECK: scf.if %[[FEW]]
// CHECK: trv.loop {{.*}} of 64 independent vector {
// CHECK: %[[ROW:.*]] = trv.load %{{.*}} if %true else %arg3 : f32
// CHECK: trv.multiply_add %{{.*}}, %[[ROW]]
// CHECK: } else {
// CHECK: vector usually 32 attributes {width
func.func @in_place(%p: i64, %pitch: i64, %count: i64, %zero: f32) {
  %true = arith.constant true
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %sums = trv.buffer 4096
  trv.dot [1, 16, 64, 32] live %count, %c64 lhs {
  ^bb0(%batch: i64, %row: i64, %k: i64):
    %down = arith.muli %row, %pitch : i64
    %along = arith.muli %k, %c4 : i64
    %line = arith.addi %p, %down : i64
    %from = arith.addi %line, %along : i64
    %x = trv.load %from if %true else %zero : f32
    trv.yield %x : f32
  } rhs {
  ^bb0(%batch: i64, %k: i64, %column: i64):
    %down = arith.muli %k, %pitch : i64
    %along = arith.muli %column, %c4 : i64
    %line = arith.addi %p, %down : i64
    %from = arith.addi %line, %along : i64
    %x = trv.load %from if %true else %zero : f32
    trv.yield %x : f32
  } initial {
  ^bb0(%batch: i64, %row: i64, %column: i64):
    %down = arith.muli %row, %c256 : i64
    %along = arith.muli %column, %c4 : i64
    %offset = arith.addi %down, %along : i64
    %at = arith.addi %sums, %offset : i64
    %x = trv.load %at if %true else %zero {scratch} : f32
    trv.yield %x : f32
  } epilogue {
  ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
    %down = arith.muli %row, %c256 : i64
    %along = arith.muli %column, %c4 : i64
    %offset = arith.addi %down, %along : i64
    %at = arith.addi %sums, %offset : i64
    trv.store %sum to %at if %true {scratch} : f32
    trv.yield
  }
  return
}

// The right factor lies along the sum, so few rows take inner products.
// CHECK-LABEL: func @inner(
// CHECK: scf.if
// CHECK: trv.loop {{.*}} of 16 parallel carries
// CHECK-COUNT-2: trv.multiply_add
// CHECK: arith.addf
// CHECK: } else {
func.func @inner(%p: i64, %pitch: i64, %count: i64, %zero: f32) {
  %true = arith.constant true
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %sums = trv.buffer 4096
  trv.dot [1, 16, 64, 32] live %count, %c64 lhs {
  ^bb0(%batch: i64, %row: i64, %k: i64):
    %down = arith.muli %row, %pitch : i64
    %along = arith.muli %k, %c4 : i64
    %line = arith.addi %p, %down : i64
    %from = arith.addi %line, %along : i64
    %x = trv.load %from if %true else %zero : f32
    trv.yield %x : f32
  } rhs {
  ^bb0(%batch: i64, %k: i64, %column: i64):
    %down = arith.muli %column, %pitch : i64
    %along = arith.muli %k, %c4 : i64
    %line = arith.addi %p, %down : i64
    %from = arith.addi %line, %along : i64
    %x = trv.load %from if %true else %zero : f32
    trv.yield %x : f32
  } initial {
  ^bb0(%batch: i64, %row: i64, %column: i64):
    %down = arith.muli %row, %c256 : i64
    %along = arith.muli %column, %c4 : i64
    %offset = arith.addi %down, %along : i64
    %at = arith.addi %sums, %offset : i64
    %x = trv.load %at if %true else %zero {scratch} : f32
    trv.yield %x : f32
  } epilogue {
  ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
    %down = arith.muli %row, %c256 : i64
    %along = arith.muli %column, %c4 : i64
    %offset = arith.addi %down, %along : i64
    %at = arith.addi %sums, %offset : i64
    trv.store %sum to %at if %true {scratch} : f32
    trv.yield
  }
  return
}

// Four steps are multiplied as one of depth 128. Only then is a panel of the right factor packed,
// and the left one is read where it lies.
// CHECK-LABEL: func @in_batches(
// CHECK: llvm.intr.vscale
// CHECK: scf.for
// CHECK: trv.loop {{.*}} of 64 {
// CHECK: trv.loop {{.*}} of 4 {
// CHECK: trv.loop {{.*}} of 64 independent vector usually 32 {
// CHECK: :6 = trv.loop {{.*}} of 16 independent carries
// CHECK: %[[SCALAR:.*]] = trv.load %{{.*}} if %true else %arg3 : f32
// CHECK: trv.multiply_add %[[SCALAR]],
func.func @in_batches(%p: i64, %pitch: i64, %count: i64, %zero: f32) {
  %true = arith.constant true
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %sums = trv.buffer 4096
  scf.for %step = %c4 to %count step %c4 : i64 {
    trv.dot [1, 16, 64, 32] lhs {
    ^bb0(%batch: i64, %row: i64, %k: i64):
      %down = arith.muli %row, %pitch : i64
      %along = arith.muli %k, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } rhs {
    ^bb0(%batch: i64, %k: i64, %column: i64):
      %down = arith.muli %k, %pitch : i64
      %along = arith.muli %column, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } initial {
    ^bb0(%batch: i64, %row: i64, %column: i64):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      %x = trv.load %at if %true else %zero {scratch} : f32
      trv.yield %x : f32
    } epilogue {
    ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      trv.store %sum to %at if %true {scratch} : f32
      trv.yield
    }
  }
  return
}

// The right factor is a panel already, so it is read where it lies.
// CHECK-LABEL: func @dense(
// CHECK-NOT: llvm.intr.vscale
// CHECK: :6 = trv.loop {{.*}} of 4 independent carries
// CHECK: %[[ROW:.*]] = trv.load %{{.*}} if %true else %arg3 : f32
// CHECK: trv.multiply_add %{{.*}}, %[[ROW]]
func.func @dense(%p: i64, %pitch: i64, %count: i64, %zero: f32) {
  %true = arith.constant true
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %sums = trv.buffer 4096
  scf.for %step = %c4 to %count step %c4 : i64 {
    trv.dot [1, 16, 64, 32] lhs {
    ^bb0(%batch: i64, %row: i64, %k: i64):
      %down = arith.muli %row, %pitch : i64
      %along = arith.muli %k, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } rhs {
    ^bb0(%batch: i64, %k: i64, %column: i64):
      %down = arith.muli %k, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } initial {
    ^bb0(%batch: i64, %row: i64, %column: i64):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      %x = trv.load %at if %true else %zero {scratch} : f32
      trv.yield %x : f32
    } epilogue {
    ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      trv.store %sum to %at if %true {scratch} : f32
      trv.yield
    }
  }
  return
}

// One row by a factor that lies along the sum: two of its lines at a time go through 128 steps.
// CHECK-LABEL: func @long_lines(
// CHECK: scf.for
// CHECK: scf.if
// CHECK: trv.loop {{.*}} of 32 {
// CHECK: trv.loop {{.*}} of 128 {
// CHECK: trv.accumulate %{{.*}}, %{{.*}} into
func.func @long_lines(%p: i64, %pitch: i64, %count: i64, %zero: f32) {
  %true = arith.constant true
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %sums = trv.buffer 4096
  scf.for %step = %c4 to %count step %c4 : i64 {
    trv.dot [1, 1, 64, 32] lhs {
    ^bb0(%batch: i64, %row: i64, %k: i64):
      %down = arith.muli %row, %pitch : i64
      %along = arith.muli %k, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } rhs {
    ^bb0(%batch: i64, %k: i64, %column: i64):
      %down = arith.muli %column, %pitch : i64
      %along = arith.muli %k, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } initial {
    ^bb0(%batch: i64, %row: i64, %column: i64):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      %x = trv.load %at if %true else %zero {scratch} : f32
      trv.yield %x : f32
    } epilogue {
    ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      trv.store %sum to %at if %true {scratch} : f32
      trv.yield
    }
  }
  return
}

// A step that writes the kernel's memory may change a factor, so both are packed at once.
// CHECK-LABEL: func @overwritten(
// CHECK: scf.for
// CHECK: :6 = trv.loop {{.*}} of 16 independent carries
// CHECK-NOT: else %arg3 : f32
// CHECK: trv.store %arg3 to %arg0
func.func @overwritten(%p: i64, %pitch: i64, %count: i64, %zero: f32) {
  %true = arith.constant true
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c256 = arith.constant 256 : i64
  %sums = trv.buffer 4096
  scf.for %step = %c4 to %count step %c4 : i64 {
    trv.dot [1, 16, 64, 32] lhs {
    ^bb0(%batch: i64, %row: i64, %k: i64):
      %down = arith.muli %row, %pitch : i64
      %along = arith.muli %k, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } rhs {
    ^bb0(%batch: i64, %k: i64, %column: i64):
      %down = arith.muli %k, %pitch : i64
      %along = arith.muli %column, %c4 : i64
      %line = arith.addi %p, %down : i64
      %from = arith.addi %line, %along : i64
      %x = trv.load %from if %true else %zero : f32
      trv.yield %x : f32
    } initial {
    ^bb0(%batch: i64, %row: i64, %column: i64):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      %x = trv.load %at if %true else %zero {scratch} : f32
      trv.yield %x : f32
    } epilogue {
    ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
      %down = arith.muli %row, %c256 : i64
      %along = arith.muli %column, %c4 : i64
      %offset = arith.addi %down, %along : i64
      %at = arith.addi %sums, %offset : i64
      trv.store %sum to %at if %true {scratch} : f32
      trv.yield
    }
    trv.store %zero to %p if %true : f32
  }
  return
}
