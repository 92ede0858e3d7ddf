// From Triton's IR to Linalg on tensors, which every lowering starts from.
include "mlir/Pass/PassBase.td"

def LiftBranches : Pass<"trv-lift-branches", "ModuleOp"> {
  let summary = "Turn the branches that early returns leave into structured control flow";
  let description = [{
    Triton writes an early `return` as a branch between blocks, and every later pass wants regions
    of one block. Unreachable blocks are dropped. Where two branches share a tail, a flag says
    whether it runs. Unlike MLIR's own pass, this one also lifts the body of a
    `tt.map_elementwise`.

    Before:
    ```mlir
    tt.func public @k(%p: !tt.ptr<i32>, %n: i32, %done: i1) {
      cf.cond_br %done, ^early, ^rest
    ^early:
      tt.return
    ^rest:
      tt.store %p, %n : !tt.ptr<i32>
      tt.return
    }
    ```
    After:
    ```mlir
    scf.if %done {
    } else {
      tt.store %p, %n : !tt.ptr<i32>
    }
    tt.return
    ```
  }];
  let dependentDialects = ["arith::ArithDialect", "cf::ControlFlowDialect", "scf::SCFDialect",
                           "ub::UBDialect"];
}

def FlattenBranches : Pass<"trv-flatten-branches", "ModuleOp"> {
  let summary = "Turn a very deep nest of branches into a row of shallower ones";
  let description = [{
    Each early return nests all that follows it, and MLIR's time grows with the depth of every
    operation. So past `deepest` branches, each the last thing in the one before, the rest follows
    the outermost behind a flag.

    Before:
    ```mlir
    // triton-riscv-opt --trv-flatten-branches=deepest=2
    tt.func public @f(%a: i1, %p: !tt.ptr<i1>) {
      scf.if %a {
        scf.if %a {
          %b = tt.load %p : !tt.ptr<i1>
          scf.if %b {
            tt.store %p, %a : !tt.ptr<i1>
          }
        }
      }
      tt.return
    }
    ```
    After:
    ```mlir
    %r:2 = scf.if %a -> (i1, i1) {
      ...
    }
    scf.if %r#0 {
      scf.if %r#1 {
    ```
  }];
  let options = [Option<"deepest", "deepest", "unsigned", "32", "Most branches in one nest">];
  let dependentDialects = ["arith::ArithDialect", "ub::UBDialect"];
}

def UnifySigns : Pass<"trv-unify-signs", "ModuleOp"> {
  let summary = "Test the sign of an aligned block of indices once";
  let description = [{
    The mask of a block pointer or a descriptor also has a lower bound, so it is no prefix, and
    costs a test for each element. A block that starts at a multiple of its length is either all
    negative or not at all. Constant factors prove the multiple, also through loops and branches.

    Before:
    ```mlir
    tt.func public @k(%program: i32) -> tensor<8xi1> {
      %length = arith.constant 8 : i32
      %zeros = arith.constant dense<0> : tensor<8xi32>
      %start = arith.muli %program, %length : i32
      %starts = tt.splat %start : i32 -> tensor<8xi32>
      %steps = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32>
      %indices = arith.addi %starts, %steps : tensor<8xi32>
      %inside = arith.cmpi sge, %indices, %zeros : tensor<8xi32>
      tt.return %inside : tensor<8xi1>
    }
    ```
    After:
    ```mlir
    %holds = arith.cmpi sge, %start, %zero : i32
    %inside = tt.splat %holds : i1 -> tensor<8xi1>
    ```
  }];
}

def MarkWaits : Pass<"trv-mark-waits", "ModuleOp"> {
  let summary = "Tell the runtime where a program may wait for another";
  let description = [{
    A wait is a `tt.atomic_poll`, or a `while` whose end depends on an atomic or a volatile load
    inside it. Adding a constant other than zero draws a ticket, as from a queue of work, and does
    not count. Each round of a wait lets other programs have the thread. A kernel with no wait is
    left as it is.

    Before:
    ```mlir
    tt.func public @k(%flag: !tt.ptr<i1>) {
      scf.while : () -> () {
        %busy = tt.load %flag {isVolatile = true} : !tt.ptr<i1>
        scf.condition(%busy)
      } do {
        scf.yield
      }
      tt.return
    }
    ```
    After:
    ```mlir
    llvm.call @triton_riscv_take_turns() : () -> ()
    llvm.call @triton_riscv_begin_wait() : () -> ()
    scf.while : () -> () {
      ...
    } do {
      llvm.call @triton_riscv_wait() : () -> ()
      scf.yield
    }
    llvm.call @triton_riscv_end_wait() : () -> ()
    ```
  }];
  let dependentDialects = ["LLVM::LLVMDialect"];
}

def TritonToLinalg : Pass<"trv-triton-to-linalg", "ModuleOp"> {
  let summary = "Rewrite each kernel, with its calls inlined, as Linalg on tensors";
  let description = [{
    Pointers become 64-bit integers, so no address or mask has to follow a pattern. An operation on
    blocks becomes a `linalg.generic` with a scalar body, or a reduction, a scan or a product. What
    is the same for every element stays a scalar. The kernel gains seven hidden arguments: three
    program ids, three grid extents and the address of the thread's arena.

    Of valid Triton, it refuses only inline assembly and extern functions that libdevice lacks. It
    must run after `trv-lift-branches`.

    With `check-bounds` the kernel takes one more argument, the address of a table of storages.
    Before each load, store and atomic, the runtime looks the active lanes up in it.

    With `translate-addresses` pointers hold a board's addresses, and integers and memory the
    host's. The runtime translates each pointer that is converted, loaded or stored.

    Before:
    ```mlir
    tt.func public @k(%p: !tt.ptr<i32>) {
      %i = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
      %ps = tt.splat %p : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
      %q = tt.addptr %ps, %i : tensor<8x!tt.ptr<i32>>, tensor<8xi32>
      tt.store %q, %i : tensor<8x!tt.ptr<i32>>
      tt.return
    }
    ```
    After:
    ```mlir
    func.func @k(%p: i64, ..., %arena: i64) {
      ...
      %q = linalg.generic {...} ins(%i : tensor<8xi32>) outs(...) {
      ^bb0(%index: i32, ...):
        %wide = arith.extsi %index : i32 to i64
        %bytes = arith.muli %wide, %c4 : i64
        %sum = arith.addi %p, %bytes : i64
        linalg.yield %sum : i64
      } -> tensor<8xi64>
      linalg.generic {...} ins(%q, %i : tensor<8xi64>, tensor<8xi32>) {
      ^bb0(%address: i64, %value: i32):
        trv.store %value to %address if %true : i32
        linalg.yield
      }
      return
    }
    ```
  }];
  let options = [Option<"fuseMultiplyAdd", "fuse-multiply-add", "bool", "true",
                        "Allow a multiplication and an addition to round once">,
                 Option<"checkBounds", "check-bounds", "bool", "false",
                        "Check each access against the launch's storages">,
                 Option<"translateAddresses", "translate-addresses", "bool", "false",
                        "Translate between the host's addresses and a board's">,
                 Option<"limit", "limit", "int64_t", "100000",
                        "Most operations in a kernel, with its calls inlined">];
  let dependentDialects = ["arith::ArithDialect", "func::FuncDialect", "LLVM::LLVMDialect",
                           "linalg::LinalgDialect", "math::MathDialect", "scf::SCFDialect",
                           "tensor::TensorDialect", "TrvDialect"];
}
