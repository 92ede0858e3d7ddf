// The optimiser begins on whole blocks, before it decides on loops.
include "triton-riscv/Target/TargetPass.td"

def PrepareBlocks : TargetPass<"trv-prepare-blocks"> {
  let summary = "Restate reductions in the forms that vectorise";
  let description = [{
    - A combiner that provably finds an extreme and its first index becomes two plain reductions. If
      the extreme is used and is a zero, a third finds which zero lies at that index.
    - Any other long reduction that lanes cannot do, with no other dimension to spread over, is cut
      into consecutive chunks, one for each lane. Elements still combine in order.
    - A long accumulator that is only reduced after its loop is reduced in each iteration instead,
      unless it sums or multiplies floats: the kernel has fixed the order of those.
    - A reduction of pairs becomes an operation on the two halves, and a reshape into or out of a
      hypercube goes through a buffer. `tl.sort`, `tl.topk` and `tl.flip` are made of these. So does a
      reshape that interleaves pairs.

    Before:
    ```mlir
    func.func @f(%x: tensor<256xi32>) -> tensor<i32> {
      %last = trv.reduce %x along 0 : (tensor<256xi32>) -> tensor<i32> {
      ^bb0(%a: i32, %b: i32):
        trv.yield %b : i32
      }
      return %last : tensor<i32>
    }
    ```
    After:
    ```mlir
    %chunks = linalg.generic ... ins(%x : tensor<256xi32>) ... -> tensor<32x8xi32>
    %each = trv.reduce %chunks along 1 : (tensor<32x8xi32>) -> tensor<32xi32> { ... }
    %last = trv.reduce %each along 0 : (tensor<32xi32>) -> tensor<i32> { ... }
    ```
  }];
}

def CarryBlocks : KernelPass<"trv-carry-blocks"> {
  let summary = "Take blocks out of the control flow, as scalar offsets or in buffers";
  let description = [{
    A block of integers or pointers that the control flow only advances by a uniform amount becomes
    its first value plus a carried scalar, which keeps its addresses linear. Advances that follow
    one another become one. Any other block crosses the control flow in a buffer.

    Before:
    ```mlir
    func.func @f(%c: i1, %a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
      %r = scf.if %c -> tensor<8xf32> {
        scf.yield %a : tensor<8xf32>
      } else {
        scf.yield %b : tensor<8xf32>
      }
      return %r : tensor<8xf32>
    }
    ```
    After:
    ```mlir
    %buffer = trv.buffer 32
    ... scf.if %c -> (i1) {
      trv.commit %a to %buffer : tensor<8xf32>
      ...
    } else {
      trv.commit %b to %buffer : tensor<8xf32>
      ...
    }
    %r = trv.view %buffer : tensor<8xf32>
    ```
  }];
}
