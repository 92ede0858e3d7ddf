// The end of the optimiser: its result is the `vector` stage. `--trv-vectorize` runs all of these.
include "triton-riscv/Target/TargetPass.td"

def FoldUniformReductions : KernelPass<"trv-fold-uniform-reductions"> {
  let summary = "Compute a reduction of equal elements without a loop";
  let description = [{
    Past a mask, the elements are often all the same. Those of a softmax are even a constant, unless
    the row's maximum is -inf or NaN.

    Before:
    ```mlir
    func.func @f(%n: i64, %first: i32, %x: i32) -> i32 {
      %c0 = arith.constant 0 : i64
      %all = trv.loop %c0 to %n of 64 parallel carries %first : i32 -> i32 {
      ^bb0(%j: i64, %sofar: i32):
        %next = arith.maxsi %sofar, %x : i32
        trv.yield %next : i32
      }
      return %all : i32
    }
    ```
    After:
    ```mlir
    %runs = arith.cmpi sgt, %n, %c0 : i64
    %most = arith.maxsi %first, %x : i32
    %all = arith.select %runs, %most, %first : i32
    ```
  }];
}

def LowerScalarScans : KernelPass<"trv-lower-scalar-scans"> {
  let summary = "Turn the steps of each scan that is not widened itself into branches";
  let description = [{
    A vector loop can then run across many such scans, one in each lane.

    Before:
    ```mlir
    func.func @f(%j: i64, %running: i32, %x: i32) -> i32 {
      %next = trv.scan_step %running with %x at %j : (i32), (i32) -> i32 {
      ^bb0(%a: i32, %b: i32):
        %sum = arith.addi %a, %b : i32
        trv.yield %sum : i32
      }
      return %next : i32
    }
    ```
    After:
    ```mlir
    %follows = arith.cmpi ne, %j, %c0 : i64
    %next = scf.if %follows -> (i32) {
      %sum = arith.addi %running, %x : i32
    ```
  }];
}

def DivideByReciprocals : TargetPass<"trv-divide-by-reciprocals"> {
  let summary = "Divide by an f32 through its reciprocal";
  let description = [{
    In a long vector loop on RVV, the quotient comes from the reciprocal and two fused
    multiply-adds. A divisor that differs by lane has its reciprocal refined from RVV's estimate,
    if the core divides slowly. The quotient is correctly rounded: a strip that has an extreme
    exponent is divided after all.

    Before:
    ```mlir
    func.func @f(%p: i64, %d: f32) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c256 = arith.constant 256 : i64
      %c4 = arith.constant 4 : i64
      trv.loop %c0 to %c256 of 256 parallel vector {
      ^bb0(%j: i64):
        %offset = arith.muli %j, %c4 : i64
        %at = arith.addi %p, %offset : i64
        %x = trv.load %at if %true else %d : f32
        %q = arith.divf %x, %d : f32
        trv.store %q to %at if %true : f32
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %r = arith.divf %one, %d : f32
    ...
    %guess = arith.mulf %x, %r : f32
    ...
    trv.repair ... {
      %q = arith.divf %x, %d : f32
    ```
  }];
}

def InterleaveRows : TargetPass<"trv-interleave-rows"> {
  let summary = "Take several short rows side by side";
  let description = [{
    A core that issues in order waits for each result of a short vector, and for the loop's scalars.
    So a loop over rows inside a vector loop takes two or four at once, an operation of each in
    turn, as far as the registers last. Their reductions across the lanes become one operation.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c16 = arith.constant 16 : i64
      trv.loop %c0 to %c16 of 16 parallel vector {
      ^bb0(%j: i64):
        %column = arith.addi %p, %j : i64
        trv.loop %c0 to %c16 of 16 parallel {
        ^bb0(%i: i64):
          %offset = arith.muli %i, %c16 : i64
          %to = arith.addi %column, %offset : i64
          trv.store %x to %to if %true : i8
          trv.yield
        }
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop ... of 4 independent {
      ...
      trv.store %x to %a ...
      trv.store %x to %b ...
      trv.store %x to %c ...
      trv.store %x to %d ...
    ```
  }];
}

def WidenLoops : TargetPass<"trv-widen-loops"> {
  let summary = "Widen the chosen loops into vector code";
  let description = [{
    A value is uniform, linear or varying, so an access is scalar, contiguous, strided or indexed.
    The registers in a vector follow from register pressure. On RVV a strip is as long as `vsetvli`
    says; other CPUs get full strips and a scalar remainder. A scan takes a slide and a combination
    for each doubling of its strip. On RVV, also:

    - every second element is reached as the half of a wider one, by contiguous accesses;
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

def StepPointers : KernelPass<"trv-step-pointers"> {
  let summary = "Make every other block loop a plain loop that steps its pointers";
  let description = [{
    It ends when one of them reaches its goal, and so needs no counter. This takes the place of
    LLVM's strength reduction, which is slow on deep nests.

    Before:
    ```mlir
    func.func @f(%p: i64, %stride: i64, %x: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      trv.loop %c0 to %c64 of 64 parallel {
      ^bb0(%j: i64):
        %offset = arith.muli %j, %stride : i64
        %to = arith.addi %p, %offset : i64
        trv.store %x to %to if %true : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    scf.while ...
      trv.store %x to %to if %true : i8
      ...
      arith.addi %to, %stride : i64
    ```
  }];
}

def LowerScalarForms : KernelPass<"trv-lower-scalar-forms"> {
  let summary = "Give the optimiser's operations outside vector loops their upstream form";
  let description = [{
    These are the steps of dots and scans, repairs, and sums into the arena.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i32) {
      trv.accumulate %x into %p by "arith.addi" : i32
      return
    }
    ```
    After:
    ```mlir
    %sofar = trv.load %p ...
    %sum = arith.addi %sofar, %x : i32
    trv.store %sum to %p
    ```
  }];
}

def LoadScalarsEarly : TargetPass<"trv-load-scalars-early"> {
  let summary = "Load a vector instruction's scalar operand a little before it";
  let description = [{
    A core that issues in order would stop until the scalar is there. LLVM's scheduler is off, as
    it moves vectors too, until they spill. A pointer steps as soon as it is free, and not with all
    the others at the end of its loop.

    Before:
    ```mlir
    func.func @f(%x: vector<[8]xf32>, %at: i64) -> vector<[8]xf32> {
      %true = arith.constant true
      %zero = arith.constant 0.0 : f32
      %square = arith.mulf %x, %x : vector<[8]xf32>
      %scalar = trv.load %at if %true else %zero : f32
      %scalars = vector.broadcast %scalar : f32 to vector<[8]xf32>
      %sum = arith.addf %square, %scalars : vector<[8]xf32>
      return %sum : vector<[8]xf32>
    }
    ```
    After:
    ```mlir
    %scalar = trv.load %at if %true else %zero : f32
    %square = arith.mulf %x, %x : vector<[8]xf32>
    ```
  }];
}
