// From blocks to loops over their elements.
include "triton-riscv/Target/TargetPass.td"

def Fuse : TargetPass<"trv-fuse"> {
  let summary = "Turn Linalg into as few loop nests as memory order allows";
  let description = [{
    Index arithmetic, cheap blocks and blocks with one use are recomputed inside their consumers, up
    to a largest size of nest. A costly block with several uses is kept by the first nest that needs
    it. A nest's loops follow the block's dimensions, except that a reduced or scanned one is
    innermost. A contraction becomes a `trv.dot`. [Aliasing](architecture.md#aliasing) says when a
    load may pass a store.

    What a store's prefix mask leaves out is never computed: its counts become the bounds of the nests
    before it, also through the blocks that a loop carries. A nest over a hypercube makes both
    elements of an exchanged pair in one iteration.

    Before:
    ```mlir
    func.func @f(%x: f32, %p: i64, %mask: i1) {
      %empty = tensor.empty() : tensor<8xf32>
      %xs = linalg.fill ins(%x : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%xs : tensor<8xf32>) {
      ^bb0(%in: f32):
        trv.store %in to %p if %mask : f32
        linalg.yield
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop %first to %end of 8 parallel {
    ^bb0(%i: i64):
      trv.store %x to %p if %mask : f32
      trv.yield
    }
    ```
  }];
}

def PlaceBuffers : KernelPass<"trv-place-buffers"> {
  let summary = "Give each buffer an offset in the arena, by liveness";
  let description = [{
    Each thread has an arena, whose address is the kernel's last argument. Buffers that are never
    live together share their bytes. A kernel that needs more than the limit is refused.

    Before:
    ```mlir
    func.func @f(%x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
      %true = arith.constant true
      %a = trv.buffer 100
      %b = trv.buffer 4
      trv.store %x to %a if %true {scratch} : i32
      trv.store %y to %b if %true {scratch} : i32
      return
    }
    ```
    After:
    ```mlir
    ... attributes {trv.arena_bytes = 128 : i64} {
      ...
      trv.store %x to %arena if %true {scratch} : i32
      trv.store %y to %arena if %true {scratch} : i32
    ```
  }];
  let options = [Option<"limit", "limit", "int64_t", "64 << 20", "Most bytes in the arena">];
}
