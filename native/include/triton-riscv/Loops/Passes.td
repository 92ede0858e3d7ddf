// Scalar loops, brought into the form in which they widen best.
include "triton-riscv/Target/TargetPass.td"

def ScheduleNests : TargetPass<"trv-schedule-nests"> {
  let summary = "Choose each nest's vector dimension and loop order";
  let description = [{
    Dimensions that are contiguous in every access become one, with their addresses restated in 64
    bits. The loop that is cheapest to widen is marked and moved into place, unless scalar code is
    cheaper still. Then invariants are hoisted.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i8, %mask: i1) {
      %c0 = arith.constant 0 : i64
      %c16 = arith.constant 16 : i64
      trv.loop %c0 to %c16 of 16 parallel {
      ^bb0(%i: i64):
        trv.loop %c0 to %c16 of 16 parallel {
        ^bb0(%j: i64):
          %down = arith.muli %i, %c16 : i64
          %row = arith.addi %p, %down : i64
          %to = arith.addi %row, %j : i64
          trv.store %x to %to if %mask : i8
          trv.yield
        }
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop %c0 to %c256 of 256 parallel vector {
    ^bb0(%n: i64):
      %at = arith.addi %p, %n : i64
      trv.store %x to %at if %mask : i8
    ```
  }];
}

def SplitLoops : KernelPass<"trv-split-loops"> {
  let summary = "Turn prefix masks and wrapping indices into trip counts";
  let description = [{
    A loop is cut where its masks stop holding, so that most elements see none. A vector loop is
    also cut wherever `(first + j) % m` wraps, and where a 32-bit offset overflows behind any other
    mask. Last, addresses are restated as invariant terms plus 64-bit multiples of the indices.

    Before:
    ```mlir
    func.func @f(%p: i64, %n: i64, %x: i8) {
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      trv.loop %c0 to %c64 of 64 parallel {
      ^bb0(%j: i64):
        %inside = arith.cmpi slt, %j, %n : i64
        %to = arith.addi %p, %j : i64
        trv.store %x to %to if %inside : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %count = arith.minui ...
    trv.loop %c0 to %count of 64 parallel {
    ^bb0(%j: i64):
      %to = arith.addi %p, %j : i64
      trv.store %x to %to if %true : i8
    ```
  }];
}
