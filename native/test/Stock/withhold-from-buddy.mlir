// RUN: triton-riscv-opt %s --trv-withhold-from-buddy | FileCheck %s --implicit-check-not=linalg.

// CHECK-LABEL: @arithmetic(
// CHECK-NEXT: linalg.add
func.func @arithmetic(%x: memref<8xi32>) {
  linalg.add ins(%x, %x : memref<8xi32>, memref<8xi32>) outs(%x : memref<8xi32>)
  return
}

// CHECK-LABEL: @booleans(
// CHECK: scf.for
func.func @booleans(%true: i1, %mask: memref<8xi1>) {
  linalg.fill ins(%true : i1) outs(%mask : memref<8xi1>)
  return
}

// CHECK-LABEL: @reduction(
// CHECK: scf.for
// CHECK: arith.addf
func.func @reduction(%x: memref<8xf32>, %sum: memref<f32>) {
  linalg.reduce { arith.addf } ins(%x : memref<8xf32>) outs(%sum : memref<f32>) dimensions = [0]
  return
}

// CHECK-LABEL: @effects(
// CHECK: scf.for
// CHECK: trv.store
func.func @effects(%addresses: memref<8xi64>, %mask: i1) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%addresses : memref<8xi64>) {
  ^bb0(%address: i64):
    trv.store %address to %address if %mask : i64
    linalg.yield
  }
  return
}

// CHECK-LABEL: @products(
// CHECK-NEXT: linalg.matmul {{.*}} memref<4x4xf32>
// CHECK-COUNT-3: scf.for
// CHECK: arith.muli
func.func @products(%wide: memref<4x4xf32>, %narrow: memref<4x4xi8>) {
  linalg.matmul ins(%wide, %wide : memref<4x4xf32>, memref<4x4xf32>) outs(%wide : memref<4x4xf32>)
  linalg.matmul ins(%narrow, %narrow : memref<4x4xi8>, memref<4x4xi8>) outs(%narrow : memref<4x4xi8>)
  return
}
