// What Triton's own passes do to its IR, for the portable front end, which lacks them.
include "mlir/Pass/PassBase.td"

def InlineCalls : Pass<"trv-inline-calls", "ModuleOp"> {
  let summary = "Replace each call by its function's body";
  let description = [{
    Most of Triton's language is functions, and so is every combiner. The copies keep their own
    source lines, and those of the calls that led to them. Private functions are erased when nothing
    calls them. A function that is `noinline`, calls itself or still has branches is left for the
    lowering; so run `trv-lift-branches` first.

    Before:
    ```mlir
    tt.func private @twice(%x: i32) -> i32 {
      %sum = arith.addi %x, %x : i32
      tt.return %sum : i32
    }
    tt.func public @k(%p: !tt.ptr<i32>, %n: i32) {
      %y = tt.call @twice(%n) : (i32) -> i32
      tt.store %p, %y : !tt.ptr<i32>
      tt.return
    }
    ```
    After:
    ```mlir
    %y = arith.addi %n, %n : i32
    tt.store %p, %y : !tt.ptr<i32>
    ```
  }];
  let options = [Option<"limit", "limit", "int64_t", "500000",
                        "Leave the other calls, once so many operations have been copied">];
}

def ExpandDescriptors : Pass<"trv-expand-descriptors", "ModuleOp"> {
  let summary = "Rewrite tensor descriptors as pointers and masks";
  let description = [{
    Wherever a descriptor is passed, its parts are passed instead: the base, the extents, the
    strides, whether it pads with NaN, and whether it rounds what it loads to TF32. That is also how
    a launch passes one. An access computes its offsets in 64 bits, and masks what lies outside.

    Before:
    ```mlir
    tt.func public @k(%d: !tt.tensordesc<8xi32>, %at: i32, %x: tensor<8xi32>) {
      tt.descriptor_store %d[%at], %x : !tt.tensordesc<8xi32>, tensor<8xi32>
      tt.return
    }
    ```
    After:
    ```mlir
    tt.func public @k(%base: !tt.ptr<i32>, %extent: i64, %stride: i64, %nan: i1, %tf32: i1, ...) {
      ...
      %inside = arith.andi %notBefore, %notPast : tensor<8xi1>
      ...
      tt.store %pointers, %x, %mask : tensor<8x!tt.ptr<i32>>
    ```
  }];
  let dependentDialects = ["arith::ArithDialect", "scf::SCFDialect"];
}

def FoldTriton : Pass<"trv-fold-triton", "ModuleOp"> {
  let summary = "Canonicalise, with patterns for Triton's operations too";
  let description = [{
    A block of one constant or one scalar stays so however it is rearranged, rearrangements that
    follow each other become one, and a mask that is constant goes. The dialect itself has no
    folders, so that nothing changes what comes from Triton's own library.

    Before:
    ```mlir
    tt.func public @k(%p: tensor<8x!tt.ptr<f32>>, %x: tensor<8xf32>) {
      %true = arith.constant true
      %mask = tt.splat %true : i1 -> tensor<8xi1>
      tt.store %p, %x, %mask : tensor<8x!tt.ptr<f32>>
      tt.return
    }
    ```
    After:
    ```mlir
    tt.store %p, %x : tensor<8x!tt.ptr<f32>>
    ```
  }];
  let dependentDialects = ["arith::ArithDialect", "scf::SCFDialect", "ub::UBDialect"];
}

def CombineTriton : Pass<"trv-combine-triton", "ModuleOp"> {
  let summary = "Find the dots that a kernel spells in several operations";
  let description = [{
    An addition to a dot that starts from zero becomes that dot's start, and a sum over the products
    of two broadcast matrices of at least 16 x 16 results becomes a dot. Both may change how the
    result is rounded, as they do in Triton. Constant offsets from one pointer are also added up.

    Before:
    ```mlir
    tt.func private @f(%a: tensor<8x8xf32>, %total: tensor<8x8xf32>) -> tensor<8x8xf32> {
      %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
      %square = tt.dot %a, %a, %zeros : tensor<8x8xf32> * tensor<8x8xf32> -> tensor<8x8xf32>
      %sum = arith.addf %total, %square : tensor<8x8xf32>
      tt.return %sum : tensor<8x8xf32>
    }
    ```
    After:
    ```mlir
    %sum = tt.dot %a, %a, %total : tensor<8x8xf32> * tensor<8x8xf32> -> tensor<8x8xf32>
    tt.return %sum
    ```
  }];
  let dependentDialects = ["arith::ArithDialect"];
}

def DelayBroadcasts : Pass<"trv-delay-broadcasts", "ModuleOp"> {
  let summary = "Compute before broadcasting, instead of after";
  let description = [{
    An operation on elements whose operands are all broadcast from one shape, or from scalars, is
    done on that shape.

    Before:
    ```mlir
    tt.func private @f(%row: tensor<1x8xf32>) -> tensor<64x8xf32> {
      %wide = tt.broadcast %row : tensor<1x8xf32> -> tensor<64x8xf32>
      %y = math.exp %wide : tensor<64x8xf32>
      tt.return %y : tensor<64x8xf32>
    }
    ```
    After:
    ```mlir
    %narrow = math.exp %row : tensor<1x8xf32>
    %y = tt.broadcast %narrow : tensor<1x8xf32> -> tensor<64x8xf32>
    ```
  }];
  let dependentDialects = ["arith::ArithDialect"];
}
