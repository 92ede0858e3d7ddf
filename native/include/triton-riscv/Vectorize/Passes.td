// The end of the optimiser: its result is the `vector` stage.
include "triton-riscv/Target/TargetPass.td"

def Vectorize : TargetPass<"trv-vectorize"> {
  let summary = "Widen the chosen loops into vector code";
  let description = [{
    A value is uniform, linear or varying, so an access is scalar, contiguous, strided or indexed.
    The registers in a vector follow from register pressure. On RVV a strip is as long as `vsetvli`
    says; other CPUs get full strips and a scalar remainder. Every other `trv.loop` becomes a plain
    loop that steps its pointers. A scan takes a slide and a combination for each doubling of its
    strip. On RVV, also:

    - every second element is reached as the half of a wider one, by contiguous accesses;
    - an f32 quotient by a uniform divisor comes from its reciprocal and two fused multiply-adds. It
      is correctly rounded: a strip that has a zero or an extreme exponent is divided after all;
    - rounding to bf16, `rint` to an integer, and a product of bytes are one instruction each.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c16 = arith.constant 16 : i64
      trv.loop %c0 to %c16 of 16 parallel vector {
      ^bb0(%j: i64):
        %to = arith.addi %p, %j : i64
        trv.store %x to %to if %true : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %length = llvm.call_intrinsic "llvm.riscv.vsetvli"(%c16, ...
    %xs = vector.broadcast %x : i8 to vector<[8]xi8>
    %to = llvm.inttoptr %p : i64 to !llvm.ptr
    ...
    llvm.call_intrinsic "llvm.vp.store"(%xs, %to, ...
    ```
  }];
}
