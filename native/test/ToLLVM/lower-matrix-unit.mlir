// RUN: triton-riscv-opt %s --trv-lower-matrix-unit | FileCheck %s

// A signed factor of two planes by an unsigned one: only the high plane has a sign.
// CHECK-LABEL: func @planes(
// CHECK: llvm.call @triton_riscv_has_matrix_unit(
// CHECK: llvm.inline_asm has_side_effects
// CHECK-SAME: .insn r 0x2b, 2, 0x71, v16, v0, v4
// CHECK-SAME: li t3, 256
// CHECK-SAME: .insn r 0x2b, 0, 0x71, v16, v0, v4
// CHECK-SAME: vsuxei32.v
// CHECK-SAME: ~{v31}
// CHECK-SAME: ~{vtype},~{memory}
func.func @planes(%high: i64, %low: i64, %b: i64, %n: i64, %sums: i64, %places: i64, %adds: i1) {
  %has = trv.has_matrix_unit 256
  scf.if %has {
    trv.matrix_product [%high, %low] by [%b] turns %n to %sums at %places adds %adds
        {side = 4, left_stride = 64, tile_stride = 32, right_stride = 128, sum_stride = 256,
         left_signed}
  }
  return
}

// The high bytes go to the first plane.
// CHECK-LABEL: func @woven(
// CHECK: llvm.inline_asm has_side_effects
// CHECK-SAME: vnsrl.wi v0, v16, 8
// CHECK-SAME: vsseg4e64.v v0, ($2)
// CHECK-SAME: vnsrl.wi v8, v16, 0
// CHECK-SAME: vsseg4e64.v v8, ($3)
func.func @woven(%line: i64, %n: i64, %high: i64, %low: i64) {
  %has = trv.has_matrix_unit 256
  scf.if %has {
    trv.weave_lines %n of [%line, %line, %line, %line] to [%high, %low]
  }
  return
}
