// RUN: triton-riscv-opt %s --trv-verify-lowered=scalable=false --split-input-file --verify-diagnostics

llvm.func @left_over() {
  // expected-error @below {{'trv.buffer' was not lowered}}
  %0 = trv.buffer 64
  llvm.return
}

// -----

llvm.func @oversized() {
  // expected-error @below {{needs 128 registers; the limit is 64}}
  %0 = llvm.mlir.zero : vector<1024xf32>
  llvm.return
}

// -----

llvm.func @scalable() {
  // expected-error @below {{is scalable, but the target's vectors are not}}
  %0 = llvm.mlir.zero : vector<[4]xf32>
  llvm.return
}
