// The `scalar` and `buddy` lowerings, which go through MLIR's own bufferisation. They choose the
// plainest code and share nothing with the optimiser, so that it can be checked against them.
include "mlir/Pass/PassBase.td"

def CarryInBuffers : Pass<"trv-carry-in-buffers", "ModuleOp"> {
  let summary = "Pass blocks along control flow in buffers, so that no allocation leaves its block";
  let description = [{
    Each block that enters or leaves an `scf.for`, `scf.if` or `scf.while` is copied to a buffer of
    its own, and copied out again where it arrives. So two carried blocks can trade places, and
    every allocation has a lifetime that one walk can see.

    Before:
    ```mlir
    func.func @f(%c: i1, %a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
      %r = scf.if %c -> tensor<4xf32> {
        scf.yield %a : tensor<4xf32>
      } else {
        scf.yield %b : tensor<4xf32>
      }
      return %r : tensor<4xf32>
    }
    ```
    After:
    ```mlir
    %chosen = scf.if %c -> (memref<4xf32>) {
      bufferization.materialize_in_destination %a in writable %first : ...
      scf.yield %first : memref<4xf32>
    } else {
      bufferization.materialize_in_destination %b in writable %second : ...
      scf.yield %second : memref<4xf32>
    }
    %own = memref.alloc() : memref<4xf32>
    memref.copy %chosen, %own : memref<4xf32> to memref<4xf32>
    %r = bufferization.to_tensor %own ...
    ```
  }];
}

def ExpandToLoops : Pass<"trv-expand-to-loops", "ModuleOp"> {
  let summary = "Write trv.reduce, trv.scan and trv.histogram as plain loops";
  let description = [{
    MLIR cannot bufferise these three. A reduction or a scan folds each line in order, starting from
    its first element, so its combiner needs no identity. A histogram drops the values that have no
    bin.

    Before:
    ```mlir
    // triton-riscv-opt --trv-expand-to-loops --cse
    func.func @product(%x: tensor<8xi32>) -> tensor<i32> {
      %r = trv.reduce %x along 0 : (tensor<8xi32>) -> tensor<i32> {
      ^bb0(%a: i32, %b: i32):
        %c = arith.muli %a, %b : i32
        trv.yield %c : i32
      }
      return %r : tensor<i32>
    }
    ```
    After:
    ```mlir
    %first = tensor.extract %x[%c0] : tensor<8xi32>
    ...
    %all = scf.for %i = %c1 to %c8 step %c1 iter_args(%a = %first) -> (i32) {
      %b = tensor.extract %x[%i] : tensor<8xi32>
      %c = arith.muli %a, %b : i32
      scf.yield %c : i32
    }
    memref.store %all, %result[] : memref<i32>
    ```
  }];
  let dependentDialects = ["arith::ArithDialect", "bufferization::BufferizationDialect",
                           "linalg::LinalgDialect", "memref::MemRefDialect", "scf::SCFDialect",
                           "tensor::TensorDialect"];
}

def WithholdFromBuddy : Pass<"trv-withhold-from-buddy", "ModuleOp"> {
  let summary = "Lower to loops the Linalg operations that Buddy's vectoriser may get wrong";
  let description = [{
    Buddy gets matrix products of f32 or f64, and elementwise arithmetic. Its reductions and narrow
    products are reported to be wrong. Booleans are bytes in a memref but bits in a vector, and a
    body with branches or effects cannot run several lanes at once. All those become scalar loops.

    Before:
    ```mlir
    func.func @f(%one: f32, %true: i1, %numbers: memref<8xf32>, %mask: memref<8xi1>) {
      linalg.fill ins(%one : f32) outs(%numbers : memref<8xf32>)
      linalg.fill ins(%true : i1) outs(%mask : memref<8xi1>)
      return
    }
    ```
    After:
    ```mlir
    linalg.fill ins(%one : f32) outs(%numbers : memref<8xf32>)
    ...
    scf.for %i = %c0 to %c8 step %c1 {
      ...
      memref.store %true, %mask[...] : memref<8xi1>
    }
    ```
  }];
  let dependentDialects = ["affine::AffineDialect", "memref::MemRefDialect", "scf::SCFDialect"];
}

def RunBuddy : Pass<"trv-run-buddy", "ModuleOp"> {
  let summary = "Pipe the module through buddy-opt's vectoriser";
  let description = [{
    Buddy is built against an LLVM of its own, so it runs as another process, and the module travels
    as text. It is asked for vectors of 16 elements. The example shows the output of the tests'
    stand-in, which runs MLIR's affine vectoriser, and not of the real `buddy-opt`.

    Before:
    ```mlir
    // triton-riscv-opt --trv-run-buddy=program=native/test/Stock/Inputs/buddy-opt
    func.func @f(%one: f32, %numbers: memref<64xf32>) {
      linalg.fill ins(%one : f32) outs(%numbers : memref<64xf32>)
      return
    }
    ```
    After:
    ```mlir
    %ones = vector.broadcast %one : f32 to vector<16xf32>
    affine.for %i = 0 to 64 step 16 {
      vector.transfer_write %ones, %numbers[%i] : vector<16xf32>, memref<64xf32>
    }
    ```
  }];
  let options = [Option<"program", "program", "std::string", "", "Path of buddy-opt">];
  let dependentDialects = ["affine::AffineDialect", "memref::MemRefDialect", "scf::SCFDialect",
                           "ub::UBDialect", "vector::VectorDialect"];
}

def AllocateInArena : Pass<"trv-allocate-in-arena", "ModuleOp"> {
  let summary = "Give each memref.alloc a fixed place in the thread's arena";
  let description = [{
    A failed assertion abandons its program, which would leak what came from `malloc`. A buffer
    takes the first gap that is large enough, at a multiple of 64 bytes, and frees it after its last
    use. The kernel records how many bytes it needs. Buffers of unknown size, and those that Buddy
    frees itself, stay allocations.

    Before:
    ```mlir
    func.func @k(%x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
      %a = memref.alloc() : memref<8xf32>
      %b = memref.alloc() : memref<8xf32>
      memref.copy %a, %b : memref<8xf32> to memref<8xf32>
      return
    }
    ```
    After:
    ```mlir
    func.func @k(..., %arena: i64) attributes {trv.arena_bytes = 128 : i64} {
      %c0 = arith.constant 0 : i64
      %start_of_a = arith.addi %arena, %c0 : i64
      ...
      %c64 = arith.constant 64 : i64
      %start_of_b = arith.addi %arena, %c64 : i64
      ...
      memref.copy %a, %b : memref<8xf32> to memref<8xf32>
    ```
  }];
  let dependentDialects = ["arith::ArithDialect", "LLVM::LLVMDialect"];
}
