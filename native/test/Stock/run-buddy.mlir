// RUN: rm -rf %t && mkdir %t
// RUN: env BUDDY_RECORD=%t.given TMPDIR=%t triton-riscv-opt %s --mlir-print-debuginfo \
// RUN:   --mlir-print-local-scope --trv-run-buddy=program=%S/Inputs/buddy-opt | FileCheck %s
// RUN: ls %t | count 0
// RUN: not env TMPDIR=%t/absent triton-riscv-opt %s --trv-run-buddy=program=%S/Inputs/buddy-opt 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FOLDER

// Source lines survive the trip, and no file is left.
// CHECK: vector.transfer_write {{.*}} loc("k.py":5:4)
// FOLDER: error: cannot make a file for buddy-opt: No such file
func.func @fill(%one: f32, %numbers: memref<64xf32>) {
  linalg.fill ins(%one : f32) outs(%numbers : memref<64xf32>) loc("k.py":5:4)
  return
}
