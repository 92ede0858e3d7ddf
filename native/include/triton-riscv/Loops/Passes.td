// Scalar loops, brought into the form in which they widen best.
include "triton-riscv/Target/TargetPass.td"

def LockAtomics : TargetPass<"trv-lock-atomics", "::mlir::ModuleOp"> {
  let summary = "Update a block of atomics' cells with plain instructions, under the runtime's lock";
  let description = [{
    Each nest of atomics gets a second version, of loads and stores, whose rows are widened if their
    cells are adjacent, or turn out so at run time. [The runtime](runtime.md#atomics) chooses between
    the two. The pass leaves a kernel alone unless it has a block of 64 cells or more, and all its
    atomics that write are plain updates of memory that an argument points to.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i8) {
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      trv.loop %c0 to %c64 of 64 {
      ^bb0(%j: i64):
        %at = arith.addi %p, %j : i64
        %old = trv.atomic_rmw "add" %x into %at "monotonic" : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %granted = llvm.call @triton_riscv_take_cells(%p, %threads) : (i64, i32) -> i1
    scf.if %granted {
      trv.loop %c0 to %c64 of 64 parallel {
        ...
        %sum = arith.addi %old, %x : i8
        trv.store %sum to %at if %true : i8
        trv.yield
      }
      llvm.call @triton_riscv_give_cells() : () -> ()
    } else {
    ```
  }];
}

def StoreDirectly : KernelPass<"trv-store-directly"> {
  let summary = "Let a loop store its block where the next one would copy it";
  let description = [{
    Fusion keeps a block in the arena if it is a scan's, or if it comes from loads that have no
    strides, as those by `i // n` and `i % n` have not. This pass bounds such addresses at run time.
    If they miss the store's, the loop writes straight to the kernel's memory, and the copy is
    skipped. It knows blocks of one dimension only.

    Before:
    ```mlir
    func.func @f(%p: i64, %q: i64, %other: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      %c256 = arith.constant 256 : i64
      %buffer = trv.buffer 256
      trv.loop %c0 to %c256 of 256 parallel {
      ^bb0(%i: i64):
        %column = arith.remui %i, %c64 : i64
        %from = arith.addi %p, %column : i64
        %x = trv.load %from if %true else %other : i8
        %to = arith.addi %buffer, %i : i64
        trv.store %x to %to if %true {scratch} : i8
        trv.yield
      }
      trv.loop %c0 to %c256 of 256 parallel {
      ^bb0(%i: i64):
        %from = arith.addi %buffer, %i : i64
        %x = trv.load %from if %true else %other {scratch} : i8
        %to = arith.addi %q, %i : i64
        trv.store %x to %to if %true : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %target = scf.if %clash -> (i64) {
      scf.yield %buffer : i64
    } else {
      scf.yield %q : i64
    }
    trv.loop ... { ... }
    scf.if %clash {
      trv.loop %c0 to %c256 of 256 parallel cold {
    ```
  }];
}

def UnrollPeriods : TargetPass<"trv-unroll-periods"> {
  let summary = "Unroll a reduction whose neighbours share a packed element";
  let description = [{
    With 4-bit weights along a sum, element `j` is in byte `j / 2`, shifted by `j % 2`. Unrolled by
    that period, which may be up to 8, the bytes are adjacent and the shifts are constants. A signed
    quotient of a negative index keeps the loop as it was, in a cold copy.

    Before:
    ```mlir
    func.func @f(%bytes: i64) -> i8 {
      %c0 = arith.constant 0 : i64
      %c2 = arith.constant 2 : i64
      %c64 = arith.constant 64 : i64
      %true = arith.constant true
      %zero = arith.constant 0 : i8
      %sum = trv.loop %c0 to %c64 of 64 parallel carries %zero : i8 -> i8 {
      ^bb0(%j: i64, %sofar: i8):
        %half = arith.divsi %j, %c2 : i64
        %at = arith.addi %bytes, %half : i64
        %byte = trv.load %at if %true else %zero : i8
        %next = arith.addi %sofar, %byte : i8
        trv.yield %next : i8
      }
      return %sum : i8
    }
    ```
    After:
    ```mlir
    %sum = trv.loop %c0 to %c32 of 32 parallel carries %zero : i8 -> i8 {
      ...
      %byte = trv.load %at if %true else %zero : i8
      %both = arith.addi %byte, %byte : i8
    ```
  }];
}

def NarrowIntegers : KernelPass<"trv-narrow-integers"> {
  let summary = "Compute small integers in 16 bits";
  let description = [{
    Triton promotes bytes and unpacked weights to 32 bits. Where 16 provably hold a value that is only
    converted to a float, or summed along a row, a vector has twice as many of them.

    Before:
    ```mlir
    func.func @f(%x: i8, %y: i8) -> f32 {
      %a = arith.extsi %x : i8 to i32
      %b = arith.extsi %y : i8 to i32
      %product = arith.muli %a, %b : i32
      %real = arith.sitofp %product : i32 to f32
      return %real : f32
    }
    ```
    After:
    ```mlir
    %product = arith.muli %a, %b : i16
    %real = arith.sitofp %product : i16 to f32
    ```
  }];
}

def SinkSteps : TargetPass<"trv-sink-steps"> {
  let summary = "Keep the blocks that a kernel's loop accumulates in registers";
  let description = [{
    If the kernel's own loop only updates blocks element by element, from memory that it does not
    write, its steps become the innermost loop: up to 16 at a time, and for four rows at once if they
    share a load. Each element still takes the steps in order. That is done for the steps in which all
    masks hold and no offset overflows, as a test at run time counts them. The loop stays for the rest.

    Before:
    ```mlir
    func.func @f(%p: i64, %n: i64, %other: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      %sums = trv.buffer 64
      scf.for %first = %c0 to %n step %c64 : i64 {
        trv.loop %c0 to %c64 of 64 parallel {
        ^bb0(%j: i64):
          %row = arith.addi %p, %first : i64
          %from = arith.addi %row, %j : i64
          %x = trv.load %from if %true else %other : i8
          %at = arith.addi %sums, %j : i64
          %sofar = trv.load %at if %true else %other {scratch} : i8
          %sum = arith.addi %sofar, %x : i8
          trv.store %sum to %at if %true {scratch} : i8
          trv.yield
        }
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop %c0 to %c64 of 64 independent vector {
      ...
      %sum = trv.loop %begin to %end of 268435456 independent carries %sofar : i8 -> i8 { ... }
      trv.store %sum to %at if %true {scratch} : i8
    ```
  }];
}

def ScheduleNests : TargetPass<"trv-schedule-nests"> {
  let summary = "Choose each nest's vector dimension and loop order";
  let description = [{
    Dimensions that are contiguous in every access become one, with their addresses restated in 64
    bits. The loop that is cheapest to widen is marked and moved into place, unless scalar code is
    cheaper still. Short rows that are reduced take turns inside the vector loop, each with a
    `trv.accumulate`, so that what they share stays in registers. Then invariants are hoisted.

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

def SplitAtMasks : KernelPass<"trv-split-at-masks"> {
  let summary = "Turn prefix masks into trip counts";
  let description = [{
    A loop is cut where its masks stop holding, so that most elements see none. `--trv-split-loops`
    runs this pass and the next three.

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

def DropIdleUpdates : KernelPass<"trv-drop-idle-updates"> {
  let summary = "Drop the stores that leave an element of the arena as it is";
  let description = [{
    `buffer[j] += 0` is what becomes of a masked sum past its mask.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      trv.loop %c0 to %c64 of 64 parallel {
      ^bb0(%j: i64):
        %at = arith.addi %p, %j : i64
        %sofar = trv.load %at if %true else %x {scratch} : i8
        trv.store %sofar to %at if %true {scratch} : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %sofar = trv.load %at if %true else %x {scratch} : i8
    trv.yield
    ```
  }];
}

def SplitIntoRuns : KernelPass<"trv-split-into-runs"> {
  let summary = "Cut a vector loop where an index wraps";
  let description = [{
    A vector loop is cut wherever `(first + j) % m` wraps or `(first + j) / m` steps. A flat index
    is then a loop over runs, in each of which a quotient is a scalar. It is also cut where a 32-bit
    offset overflows behind a mask that is no prefix.

    Before:
    ```mlir
    func.func @f(%p: i64, %first: i64, %x: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      %c48 = arith.constant 48 : i64
      trv.loop %c0 to %c64 of 64 parallel vector {
      ^bb0(%j: i64):
        %flat = arith.addi %first, %j : i64
        %column = arith.remui %flat, %c48 : i64
        %to = arith.addi %p, %column : i64
        trv.store %x to %to if %true : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    scf.while
      ...
      trv.loop ... of 64 parallel vector
    ```
  }];
}

def SeparateAddressTerms : KernelPass<"trv-separate-address-terms"> {
  let summary = "Restate each address as invariant terms plus 64-bit multiples of the indices";
  let description = [{
    From here on, no pass assumes anything of an offset.

    Before:
    ```mlir
    func.func @f(%p: i64, %first: i64, %x: i8) {
      %true = arith.constant true
      %c0 = arith.constant 0 : i64
      %c64 = arith.constant 64 : i64
      trv.loop %c0 to %c64 of 64 parallel {
      ^bb0(%j: i64):
        %offset = arith.addi %j, %first : i64
        %to = arith.addi %p, %offset : i64
        trv.store %x to %to if %true : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    %base = arith.addi ... : i64
    trv.loop %c0 to %c64 of 64 parallel {
    ^bb0(%j: i64):
      %to = arith.addi %base, %j : i64
    ```
  }];
}

def PrefetchRows : TargetPass<"trv-prefetch-rows"> {
  let summary = "Ask early for the next rows of a tile";
  let description = [{
    A core follows a long run of memory by itself, but waits for each short row of a tile in turn.
    So each row asks for a later one, and a loop in front asks for the first few. The distance keeps
    as many lines outstanding as the core allows. If the kernel's loop steps along the rows, and the
    next program's rows follow these, they are asked for too, in the order of their addresses.

    Before:
    ```mlir
    func.func @f(%x: i64, %pitch: i64, %out: i64) {
      %c0 = arith.constant 0 : i64
      %c4 = arith.constant 4 : i64
      %c16 = arith.constant 16 : i64
      %true = arith.constant true
      %zero = arith.constant 0.0 : f32
      trv.loop %c0 to %c16 of 16 parallel {
      ^bb0(%i: i64):
        %down = arith.muli %i, %pitch : i64
        %row = arith.addi %x, %down : i64
        trv.loop %c0 to %c16 of 16 parallel vector {
        ^bb0(%j: i64):
          %along = arith.muli %j, %c4 : i64
          %at = arith.addi %row, %along : i64
          %value = trv.load %at if %true else %zero : f32
          trv.store %value to %at if %true : f32
          trv.yield
        }
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop %c0 to %few of 8 {
      ...
      trv.prefetch %first
      ...
    trv.loop %start to %c16 of 16 parallel {
      ...
      trv.prefetch %later
      ...
      trv.loop %start to %c16 of 16 parallel vector {
    ```
  }];
}

def PrefetchNextProgram : TargetPass<"trv-prefetch-next-program"> {
  let summary = "Ask for the next program's row during a later pass over this one";
  let description = [{
    A kernel such as a softmax waits for its row in the first pass, and leaves the memory idle in
    the others. A thread takes programs in order, so the busiest of those fetches the next row.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
      %c0 = arith.constant 0 : i64
      %c256 = arith.constant 256 : i64
      %true = arith.constant true
      %zero = arith.constant 0 : i8
      %wide = arith.extsi %x : i32 to i64
      %down = arith.muli %wide, %c256 : i64
      %row = arith.addi %p, %down : i64
      %top = trv.loop %c0 to %c256 of 256 parallel vector carries %zero : i8 -> i8 {
      ^bb0(%j: i64, %sofar: i8):
        %at = arith.addi %row, %j : i64
        %value = trv.load %at if %true else %zero : i8
        %larger = arith.maxui %sofar, %value : i8
        trv.yield %larger : i8
      }
      trv.loop %c0 to %c256 of 256 parallel vector {
      ^bb0(%j: i64):
        %at = arith.addi %row, %j : i64
        trv.store %top to %at if %true : i8
        trv.yield
      }
      return
    }
    ```
    After:
    ```mlir
    trv.loop %c0 to %c256 of 256 parallel vector {
      ...
      trv.prefetch %next {stride = 1 : i64}
      ...
      trv.store %top to %at if %true : i8
    ```
  }];
}
