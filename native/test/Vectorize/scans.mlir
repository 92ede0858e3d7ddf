// RUN: triton-riscv-opt %s --trv-vectorize | FileCheck %s
// RUN: triton-riscv-opt %s --trv-vectorize="scalable=false" | FileCheck %s --check-prefix=FIXED

// Sixteen lanes take four steps. The last lane goes on to the next strip.
// CHECK-COUNT-4: "llvm.riscv.vslideup"
// CHECK-NOT: vslideup
// CHECK: llvm.extractelement
// FIXED-COUNT-3: llvm.shufflevector
// FIXED-NOT: llvm.shufflevector
func.func @sums(%p: i64, %zero: i32) {
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %last = trv.loop %c0 to %c64 of 64 independent vector carries %zero : i32 -> i32 {
  ^bb0(%j: i64, %running: i32):
    %offset = arith.muli %j, %c4 : i64
    %at = arith.addi %p, %offset : i64
    %x = trv.load %at if %true else %zero : i32
    %next = trv.scan_step %running with %x at %j : (i32), (i32) -> i32 {
    ^bb0(%a: i32, %b: i32):
      %sum = arith.addi %a, %b : i32
      trv.yield %sum : i32
    }
    trv.store %next to %at if %true : i32
    trv.yield %next : i32
  }
  return
}
