// RUN: triton-riscv-opt %s --trv-interleave-rows | FileCheck %s
// RUN: triton-riscv-opt %s --trv-interleave-rows=core=spacemit-x100 | FileCheck %s --check-prefix=OUT-OF-ORDER

// OUT-OF-ORDER-NOT: of 4 independent

// The rows that fill no group stay in the old loop.
// CHECK-LABEL: func @sums(
// CHECK: trv.loop {{.*}} of 4 independent
// CHECK-COUNT-4: trv.load
// CHECK: trv.accumulate %{{.*}}, %{{.*}}, %{{.*}}, %{{.*}} into
// CHECK: trv.loop {{.*}} to %arg2 of 16 independent
func.func @sums(%p: i64, %sums: i64, %rows: i64, %other: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c32 = arith.constant 32 : i64
  trv.loop %c0 to %c32 of 32 independent vector {
  ^bb0(%j: i64):
    %column = arith.addi %p, %j : i64
    trv.loop %c0 to %rows of 16 independent {
    ^bb0(%i: i64):
      %offset = arith.muli %i, %c32 : i64
      %from = arith.addi %column, %offset : i64
      %x = trv.load %from if %true else %other : i8
      %sum = arith.addi %sums, %i : i64
      trv.accumulate %x into %sum by "arith.addi" : i8
      trv.yield
    }
    trv.yield
  }
  return
}

// Each row takes what the one before has made.
// CHECK-LABEL: func @carried(
// CHECK: trv.loop {{.*}} of 4 independent carries
// CHECK-COUNT-4: trv.load
// CHECK: %[[FIRST:.*]] = arith.subi
// CHECK: %[[SECOND:.*]] = arith.subi %{{.*}}, %[[FIRST]]
// CHECK: %[[THIRD:.*]] = arith.subi %{{.*}}, %[[SECOND]]
// CHECK: %[[LAST:.*]] = arith.subi %{{.*}}, %[[THIRD]]
// CHECK: trv.yield %[[LAST]]
// CHECK-NOT: trv.loop
// CHECK: return
func.func @carried(%p: i64, %other: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  %c32 = arith.constant 32 : i64
  trv.loop %c0 to %c32 of 32 independent vector {
  ^bb0(%j: i64):
    %column = arith.addi %p, %j : i64
    %last = trv.loop %c0 to %c16 of 16 independent carries %other : i8 -> i8 {
    ^bb0(%i: i64, %sofar: i8):
      %offset = arith.muli %i, %c32 : i64
      %from = arith.addi %column, %offset : i64
      %x = trv.load %from if %true else %other : i8
      %next = arith.subi %x, %sofar : i8
      trv.yield %next : i8
    }
    trv.store %last to %column if %true : i8
    trv.yield
  }
  return
}

// One operation's addresses must differ.
// CHECK-LABEL: func @one_sum(
// CHECK-NOT: of 4 independent
func.func @one_sum(%sum: i64, %x: i8) {
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  trv.loop %c0 to %c16 of 16 independent vector {
  ^bb0(%j: i64):
    trv.loop %c0 to %c16 of 16 independent {
    ^bb0(%i: i64):
      trv.accumulate %x into %sum by "arith.addi" : i8
      trv.yield
    }
    trv.yield
  }
  return
}

// A mask can leave nothing of a body.
// CHECK-LABEL: func @idle(
// CHECK: ^bb0(%{{.*}}: i64, %[[SOFAR:.*]]: i8):
// CHECK: trv.yield %[[SOFAR]]
func.func @idle(%p: i64, %x: i8) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  trv.loop %c0 to %c16 of 16 independent vector {
  ^bb0(%j: i64):
    %last = trv.loop %c0 to %c16 of 16 independent carries %x : i8 -> i8 {
    ^bb0(%i: i64, %sofar: i8):
      trv.yield %sofar : i8
    }
    %to = arith.addi %p, %j : i64
    trv.store %last to %to if %true : i8
    trv.yield
  }
  return
}
