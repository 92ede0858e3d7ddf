// RUN: triton-riscv-opt %s --trv-verify-lowered --split-input-file --verify-diagnostics

llvm.func @at_the_limit() {
  %0 = llvm.mlir.zero : vector<[64]xi64>
  %1 = llvm.mlir.zero : vector<512xf32>
  llvm.return
}

// -----

llvm.func @past_the_limit() {
  // expected-error @below {{'vector<[128]xi64>' needs 128 registers}}
  %0 = llvm.mlir.zero : vector<[128]xi64>
  llvm.return
}

// -----

// The operation that was left is named, and not the cast that feeds it.
llvm.func @cause(%x: i64) {
  %0 = builtin.unrealized_conversion_cast %x : i64 to index
  // expected-error @below {{'arith.addi' was not lowered}}
  %1 = arith.addi %0, %0 : index
  llvm.return
}

// -----

llvm.func @only_a_cast(%x: i64) {
  // expected-error @below {{'builtin.unrealized_conversion_cast' was not lowered}}
  %0 = builtin.unrealized_conversion_cast %x : i64 to index
  llvm.return
}
