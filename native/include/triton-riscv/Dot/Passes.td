// All that the optimiser decides about a dot. The first pass runs before Math, the second after
// `trv-fuse`.
include "triton-riscv/Target/TargetPass.td"

def WidenFactors : TargetPass<"trv-widen-factors"> {
  let summary = "Convert a dot's factors to the types that the target multiplies";
  let description = [{
    RVV multiplies 16-bit integers into a 32-bit sum, and with Zvfh also f16. Every other factor takes
    the sum's type, though `trv-lower-dots` narrows bf16 again for Zvfbfwma. A dot of
    16-bit integers notes which of its factors are only bytes, as a matrix unit needs to know.

    Before:
    ```mlir
    func.func @f(%a: tensor<4x4xi8>, %c: tensor<4x4xi32>) -> tensor<4x4xi32> {
      %d = linalg.matmul ins(%a, %a : tensor<4x4xi8>, tensor<4x4xi8>)
          outs(%c : tensor<4x4xi32>) -> tensor<4x4xi32>
      return %d : tensor<4x4xi32>
    }
    ```
    After:
    ```mlir
    %d = linalg.matmul {trv.factor_bytes = array<i32: 1, 1>}
        ins(%lhs, %rhs : tensor<4x4xi16>, tensor<4x4xi16>) outs(%c : ...
    ```
  }];
}

def LowerDots : TargetPass<"trv-lower-dots"> {
  let summary = "Give each dot its loops";
  let description = [{
    [Dots](architecture.md#dots) has the strategies. Where the choice depends on how many rows or
    columns are live, or on whether the core has a matrix unit, each is emitted behind a test of that.
    A tile of the result fills the register file: six or seven rows of four registers on RVV, or 4 x 4 scalars without vectors.

    Before:
    ```mlir
    func.func @f(%x: f32, %zero: f32, %p: i64, %mask: i1) {
      trv.dot [1, 1, 64, 1] lhs {
      ^bb0(%batch: i64, %row: i64, %k: i64):
        trv.yield %x : f32
      } rhs {
      ^bb0(%batch: i64, %k: i64, %column: i64):
        trv.yield %x : f32
      } initial {
      ^bb0(%batch: i64, %row: i64, %column: i64):
        trv.yield %zero : f32
      } epilogue {
      ^bb0(%batch: i64, %row: i64, %column: i64, %sum: f32):
        trv.store %sum to %p if %mask : f32
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop %first to %end of 64 independent vector attributes {width = array<i32: 4, 32>} {
    ^bb0(%j: i64):
      %total = trv.loop ... carries %zero : f32 -> f32 {
      ^bb0(%k: i64, %sofar: f32):
        %next = trv.multiply_add %x, %x, %sofar : f32 -> f32
        trv.yield %next : f32
      }
      trv.store %total to %p if %mask : f32
    ```
  }];
}
