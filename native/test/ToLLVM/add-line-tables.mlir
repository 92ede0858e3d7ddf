// RUN: triton-riscv-opt %s --trv-add-line-tables --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=standard.py

// CHECK: llvm.func @declared() loc("/src/k.py":1:0)
llvm.func @declared() loc("/src/k.py":1:0)

// CHECK-LABEL: llvm.func @kernel
llvm.func @kernel() {
  // Triton's library is not the user's code.
  // CHECK-NEXT: llvm.call {{.*}} loc("/src/k.py":5:4)
  llvm.call @declared() : () -> ()
      loc(callsite("/venv/triton/language/standard.py":40:2 at "/src/k.py":5:4))
  // A line of another file gets a scope that names it. A relative folder stays in the name.
  // CHECK-NEXT: di_lexical_block_file<{{.*}} file = <"lib/helper.py" in "">{{.*}}["lib/helper.py":12:4]
  llvm.call @declared() : () -> () loc(callsite("lib/helper.py":12:4 at "/src/k.py":6:4))
  // CHECK-NEXT: llvm.return loc(unknown)
  llvm.return loc("only a name")
// CHECK-NEXT: di_subprogram<{{.*}} name = "kernel", file = <"k.py" in "/src">, line = 3,
} loc("/src/k.py":3:0)

// CHECK-LABEL: llvm.func @no_source
// CHECK-NOT: di_subprogram
llvm.func @no_source() {
  llvm.return loc(unknown)
} loc(unknown)
