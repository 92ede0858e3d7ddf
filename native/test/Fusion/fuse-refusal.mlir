// RUN: triton-riscv-opt %s --trv-fuse -verify-diagnostics

func.func @by_hand(%x: f32) {
  // expected-error @below {{'tensor.splat' op cannot be fused into loops}}
  %block = tensor.splat %x : tensor<8xf32>
  return
}
