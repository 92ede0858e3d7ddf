// From the loops of any lowering to the LLVM dialect.
include "mlir/Pass/PassBase.td"

def LowerAtomics : Pass<"trv-lower-atomics", "::mlir::ModuleOp"> {
  let summary = "Turn atomic updates into LLVM's instructions";
  let description = [{
    An update that no instruction does becomes a loop of compare-and-swap. The optimiser runs this
    after `trv-lock-atomics`, and the stock lowerings at their start.

    Before:
    ```mlir
    func.func @f(%p: i64, %x: i32) {
      %old = trv.atomic_rmw "add" %x into %p "monotonic" : i32
      return
    }
    ```
    After:
    ```mlir
    %cell = llvm.inttoptr %p : i64 to !llvm.ptr
    %old = llvm.atomicrmw add %cell, %x monotonic : !llvm.ptr, i32
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect"];
}

def AnnounceAtomics : Pass<"trv-announce-atomics", "::mlir::ModuleOp"> {
  let summary = "Tell the runtime of a kernel that writes with atomic instructions";
  let description = [{
    Another launch may be updating the same cells with plain instructions, under the lock of
    `trv-lock-atomics`. The runtime keeps the two apart, whatever the lowering. A kernel that asks for
    that lock is known to the runtime already.

    Before:
    ```mlir
    func.func @f(%p: !llvm.ptr, %x: i32) {
      %old = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i32
      return
    }
    ```
    After:
    ```mlir
    llvm.call @triton_riscv_share_cells() : () -> ()
    %old = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i32
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def GuardDivision : Pass<"trv-guard-division", "::mlir::ModuleOp"> {
  let summary = "Make integer division by zero, and of the minimum by -1, harmless";
  let description = [{
    Masked-off lanes often divide by zero, which is harmless on a GPU but undefined in LLVM. A risky
    divisor (0, or -1 if signed) becomes 1, and multiplies the quotient instead. So `x / 0` and
    `x % 0` are 0, and the minimum divided by -1 wraps. The guard depends on the divisor alone, and
    leaves a loop whenever the divisor does. Safe constants and indices get none.

    Before:
    ```mlir
    func.func @f(%x: i32, %d: i32) -> i32 {
      %q = arith.divui %x, %d : i32
      return %q : i32
    }
    ```
    After:
    ```mlir
    %frozen = llvm.freeze %d : i32
    %one = arith.constant 1 : i32
    %risky = arith.cmpi ult, %frozen, %one : i32
    %safe = arith.select %risky, %one, %frozen : i32
    %factor = arith.select %risky, %frozen, %one : i32
    %quotient = arith.divui %x, %safe : i32
    %q = arith.muli %quotient, %factor : i32
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"];
}

def FreezeOpenResults : Pass<"trv-freeze-open-results", "::mlir::ModuleOp"> {
  let summary = "Give a value to the results that Triton leaves open";
  let description = [{
    A float out of an integer's range, or a shift by the width or more, gives any value in Triton.
    In LLVM it gives poison, which spreads even through `* 0` and `& false`, the ways in which a
    kernel discards its masked lanes.

    Before:
    ```mlir
    func.func @f(%x: f32) -> i32 {
      %n = arith.fptosi %x : f32 to i32
      return %n : i32
    }
    ```
    After:
    ```mlir
    %open = arith.fptosi %x : f32 to i32
    %n = llvm.freeze %open : i32
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def LowerScalarAccess : Pass<"trv-lower-scalar-access", "::mlir::ModuleOp"> {
  let summary = "Turn trv.load and trv.store into LLVM's, under a branch if masked";
  let description = [{
    A masked-off access never touches its address, and a mask that is known to hold needs no branch.
    A boolean is a byte in memory, and any byte but zero is true.

    Before:
    ```mlir
    func.func @f(%address: i64, %mask: i1, %other: f32) -> f32 {
      %x = trv.load %address if %mask else %other : f32
      return %x : f32
    }
    ```
    After:
    ```mlir
    %x = scf.if %mask -> (f32) {
      %pointer = llvm.inttoptr %address : i64 to !llvm.ptr
      %loaded = llvm.load %pointer {alignment = 4 : i64} : !llvm.ptr -> f32
      scf.yield %loaded : f32
    } else {
      scf.yield %other : f32
    }
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def LowerMatrixUnit : Pass<"trv-lower-matrix-unit", "::mlir::ModuleOp"> {
  let summary = "Turn the matrix unit's operations into a call of the runtime, and assembly";
  let description = [{
    LLVM has no intrinsic for SpacemiT's `vmadot`, so each strip of products is one piece of assembly.

    Before:
    ```mlir
    func.func @f(%a: i64, %b: i64, %n: i64, %sums: i64, %places: i64) {
      %has = trv.has_matrix_unit 256
      scf.if %has {
        trv.matrix_product [%a] by [%b] turns %n to %sums at %places adds %has
            {side = 4, left_stride = 64, tile_stride = 32, right_stride = 128, sum_stride = 256}
      }
      return
    }
    ```
    After:
    ```mlir
    %has = llvm.call @triton_riscv_has_matrix_unit(%bits) ...
    scf.if %has {
      ...
      llvm.inline_asm has_side_effects ...
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect"];
}

def OutlineLongCode : Pass<"trv-outline-long-code", "::mlir::ModuleOp"> {
  let summary = "Cut a very long kernel into functions";
  let description = [{
    LLVM's time grows faster than a function's length, and `tl.static_range` makes long ones. So a
    block of more than `longest` operations is cut into pieces of about `piece`, and each of these
    becomes a private function.

    Before:
    ```mlir
    // triton-riscv-opt --trv-outline-long-code="longest=3 piece=2"
    func.func @f(%x: i32) -> i32 {
      %a = arith.muli %x, %x : i32
      %b = arith.muli %a, %a : i32
      %c = arith.muli %b, %b : i32
      %d = arith.muli %c, %c : i32
      return %d : i32
    }
    ```
    After:
    ```mlir
    %b = call @f.part0(%x) : (i32) -> i32
    %d = call @f.part1(%b) : (i32) -> i32
    ```
  }];
  let options = [
    Option<"longest", "longest", "unsigned", "4000", "Most operations in a block that stays whole">,
    Option<"piece", "piece", "unsigned", "1000", "Operations in a piece">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def BuildEntry : Pass<"trv-build-entry", "::mlir::ModuleOp"> {
  let summary = "Turn the kernel into the runtime's entry: a loop over programs";
  let description = [{
    The entry runs a range of programs along the grid's first axis. It loads the arguments from
    their 8-byte slots before the loop, so LLVM can hoist all that does not depend on the program
    id. The module's ident describes the kernel, and stays in every later stage's text.

    The module must hold exactly one kernel, whose arguments are scalars of up to 64 bits.

    Before:
    ```mlir
    func.func @k(%p: i64, %x: i32, %y: i32, %z: i32, %nx: i32, %ny: i32, %nz: i32, %arena: i64) {
      %true = arith.constant true
      trv.store %x to %p if %true : i32
      return
    }
    ```
    After:
    ```mlir
    func.func @k_programs(%slots: !llvm.ptr, %arena: !llvm.ptr, %grid: !llvm.ptr,
                          %begin: i32 {...}, %end: i32 {...}, %y: i32 {...}, %z: i32 {...}) {
      %slot = llvm.getelementptr %slots[0] : (!llvm.ptr) -> !llvm.ptr, i8
      %p = llvm.load %slot {alignment = 8 : i64} : !llvm.ptr -> i64
      ...
    ^loop(%x: i32):
      cf.br ^body(%p, %x, %y, %z, ...)
      ...
      trv.store ...
      %next = arith.addi %x, %c1 overflow<nsw> : i32
      %more = arith.cmpi slt, %next, %end : i32
      cf.cond_br %more, ^loop(%next : i32), ^done
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
  let options = [Option<"symbol", "symbol", "std::string", "",
                        "The entry's name, if not NAME_programs">];
}

def ConvertToLLVM : Pass<"trv-convert-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert the remaining stock dialects to LLVM's, and math to intrinsics or libm";
  let description = [{
    MLIR's own conversions run in one walk. A math operation calls the C library where LLVM has no
    intrinsic, or where MLIR's formula is inexact. Stack slots of constant size move to the start of
    the function, or each program would allocate them again.

    Before:
    ```mlir
    func.func @f(%x: f32) -> f32 {
      %root = math.sqrt %x : f32
      %y = math.log1p %root : f32
      return %y : f32
    }
    ```
    After:
    ```mlir
    llvm.func @f(%x: f32) -> f32 {
      %root = llvm.intr.sqrt(%x) : (f32) -> f32
      %y = llvm.call @log1pf(%root) : (f32) -> f32
      llvm.return %y : f32
    }
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::vector::VectorDialect", "::mlir::LLVM::LLVMDialect"];
}

def VerifyLowered : Pass<"trv-verify-lowered", "::mlir::ModuleOp"> {
  let summary = "Check that only LLVM operations are left, on vectors that the target can hold";
  let description = [{
    It changes nothing. It gives a source line where LLVM would answer with a crash, or with minutes
    of work: for an operation of another dialect, a scalable vector on a target without them, or a
    vector of more than 64 registers.

    Before:
    ```mlir
    llvm.func @f() {
      %zeros = llvm.mlir.zero : vector<1024xf32>
      llvm.return
    }
    ```
    After:
    ```text
    error: 'vector<1024xf32>' needs 128 registers; the limit is 64
    ```
  }];
  let options = [
    Option<"scalable", "scalable", "bool", "true", "Whether the target has scalable vectors">,
    Option<"vectorBits", "vector-bits", "unsigned", "256", "Bits in a vector register, or 0">
  ];
}

def AddLineTables : Pass<"trv-add-line-tables", "::mlir::ModuleOp"> {
  let summary = "Describe each operation's Python source line for DWARF";
  let description = [{
    Each function gets a DWARF subprogram, and each operation one line, for objdump, perf and gdb.
    Of a stack of calls it is the innermost line that the user wrote. That also keeps the folder in
    which Triton is installed out of the object.

    Before:
    ```mlir
    // triton-riscv-opt --trv-add-line-tables --mlir-print-debuginfo
    llvm.func @k() {
      llvm.return loc(callsite("/venv/triton/language/standard.py":40:2 at "/src/k.py":5:4))
    } loc("/src/k.py":3:0)
    ```
    After:
    ```mlir
    llvm.func @k() {
      llvm.return loc("/src/k.py":5:4)
    } loc(fused<#llvm.di_subprogram<... name = "k", file = <"k.py" in "/src">, line = 3, ...
    ```
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
