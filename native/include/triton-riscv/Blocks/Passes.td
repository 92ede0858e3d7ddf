// The optimiser begins on whole blocks, before it decides on loops. `--trv-prepare-blocks` runs all
// of these but the last.
include "triton-riscv/Target/TargetPass.td"

def ReshapeInMemory : KernelPass<"trv-reshape-in-memory"> {
  let summary = "Reshape hypercubes through a buffer";
  let description = [{
    A reshape into or out of a block whose axes all have two elements goes through a buffer, and so
    does one that interleaves pairs. Each nest then has the shape of the blocks that it reads, and
    takes no index apart. `tl.sort`, `tl.topk` and `tl.flip` are made of these.

    Before:
    ```mlir
    // triton-riscv-opt --triton-to-linalg-experimental --trv-reshape-in-memory
    tt.func public @f(%p: !tt.ptr<i32>) {
      %x = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
      %cube = tt.reshape %x : tensor<32xi32> -> tensor<2x2x2x2x2xi32>
      %to = tt.splat %p : !tt.ptr<i32> -> tensor<2x2x2x2x2x!tt.ptr<i32>>
      tt.store %to, %cube : tensor<2x2x2x2x2x!tt.ptr<i32>>
      tt.return
    }
    ```
    After:
    ```mlir
    trv.commit %x to %buffer : tensor<32xi32>
    ... trv.view %buffer : tensor<2x2x2x2x2xi32>
    ```
  }];
}

def JoinNeighbours : KernelPass<"trv-join-neighbours"> {
  let summary = "Load, or store, the even and the odd elements of an array as pairs";
  let description = [{
    Two accesses with one mask, each to every second element and one element apart, become one
    access to integers of twice the width. Rotary embeddings and complex numbers are written so.

    Before:
    ```mlir
    // triton-riscv-opt --triton-to-linalg-experimental --trv-join-neighbours
    tt.func public @f(%p: !tt.ptr<i32>) {
      %one = arith.constant dense<1> : tensor<32xi32>
      %two = arith.constant dense<2> : tensor<32xi32>
      %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
      %at = arith.muli %i, %two : tensor<32xi32>
      %base = tt.splat %p : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>>
      %even = tt.addptr %base, %at : tensor<32x!tt.ptr<i32>>, tensor<32xi32>
      %odd = tt.addptr %even, %one : tensor<32x!tt.ptr<i32>>, tensor<32xi32>
      tt.store %even, %i : tensor<32x!tt.ptr<i32>>
      tt.store %odd, %at : tensor<32x!tt.ptr<i32>>
      tt.return
    }
    ```
    After:
    ```mlir
    trv.concatenate
    ...
    trv.store ... {paired} : i64
    ```
  }];
}

def CombinePairs : KernelPass<"trv-combine-pairs"> {
  let summary = "Turn a reduction of pairs into an operation on the two halves";
  let description = [{
    Sorting networks reduce along axes of two elements, which are too short for a loop.

    Before:
    ```mlir
    func.func @f(%x: tensor<8x2xi32>, %out: tensor<8xi32>) -> tensor<8xi32> {
      %zero = arith.constant 0 : i32
      %start = linalg.fill ins(%zero : i32) outs(%out : tensor<8xi32>) -> tensor<8xi32>
      %sums = linalg.reduce { arith.addi } ins(%x : tensor<8x2xi32>) outs(%start : tensor<8xi32>)
          dimensions = [1]
      return %sums : tensor<8xi32>
    }
    ```
    After:
    ```mlir
    %sums = linalg.generic ... ins(%x, %x : tensor<8x2xi32>, tensor<8x2xi32>)
    ...
    arith.addi
    ```
  }];
}

def ReduceInsideLoops : TargetPass<"trv-reduce-inside-loops"> {
  let summary = "Reduce a long accumulator in each iteration, and not after its loop";
  let description = [{
    A row then costs one reduction across the lanes, instead of a load and a store for every strip.
    Sums and products of floats stay as they are, since the kernel has fixed their order.

    Before:
    ```mlir
    func.func @f(%first: tensor<4096xi32>, %term: tensor<4096xi32>, %n: i32) -> tensor<i32> {
      %last = scf.for %k = %n to %n step %n iter_args(%sofar = %first) -> tensor<4096xi32> : i32 {
        %next = linalg.generic {
            indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
            iterator_types = ["parallel"]}
            ins(%sofar, %term : tensor<4096xi32>, tensor<4096xi32>) outs(%first : tensor<4096xi32>) {
        ^bb0(%a: i32, %b: i32, %out: i32):
          %sum = arith.addi %a, %b : i32
          linalg.yield %sum : i32
        } -> tensor<4096xi32>
        scf.yield %next : tensor<4096xi32>
      }
      %zero = arith.constant 0 : i32
      %empty = tensor.empty() : tensor<i32>
      %start = linalg.fill ins(%zero : i32) outs(%empty : tensor<i32>) -> tensor<i32>
      %all = linalg.reduce { arith.addi } ins(%last : tensor<4096xi32>) outs(%start : tensor<i32>)
          dimensions = [0]
      return %all : tensor<i32>
    }
    ```
    After:
    ```mlir
    scf.for ... -> (tensor<i32>) : i32 {
      %row = linalg.reduce ... ins(%term : tensor<4096xi32>)
    ```
  }];
}

def SplitExtremes : KernelPass<"trv-split-extremes"> {
  let summary = "Find an extreme and its first index with two plain reductions";
  let description = [{
    The combiner must provably do just that. If the extreme is used and is a zero, a third reduction
    finds which zero lies at that index.

    Before:
    ```mlir
    func.func @f(%x: tensor<8xi32>, %i: tensor<8xi32>) -> tensor<i32> {
      %r:2 = trv.reduce %x, %i along 0 : (tensor<8xi32>, tensor<8xi32>) -> (tensor<i32>, tensor<i32>) {
      ^bb0(%a: i32, %m: i32, %b: i32, %n: i32):
        %more = arith.cmpi sgt, %a, %b : i32
        %same = arith.cmpi eq, %a, %b : i32
        %lower = arith.cmpi slt, %m, %n : i32
        %wins = arith.select %same, %lower, %more : i1
        %value = arith.select %wins, %a, %b : i32
        %index = arith.select %wins, %m, %n : i32
        trv.yield %value, %index : i32, i32
      }
      return %r#1 : tensor<i32>
    }
    ```
    After:
    ```mlir
    linalg.reduce ... arith.maxsi
    ...
    linalg.reduce ... arith.minsi
    ```
  }];
}

def ReduceInChunks : TargetPass<"trv-reduce-in-chunks"> {
  let summary = "Give each lane a consecutive chunk of a long reduction";
  let description = [{
    This is for a combiner that the lanes cannot do, with no other dimension to spread over.
    Elements still combine in order.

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
    %chunks = linalg.generic ... ins(%x : tensor<256xi32>) ... -> tensor<16x16xi32>
    %each = trv.reduce %chunks along 1 : (tensor<16x16xi32>) -> tensor<16xi32> { ... }
    %last = trv.reduce %each along 0 : (tensor<16xi32>) -> tensor<i32> { ... }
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
