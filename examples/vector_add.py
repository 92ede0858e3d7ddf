"""Adds two vectors. With TRITON_RISCV_TARGET=qemu, it runs as RISC-V vector code."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < n
    total = tl.load(x_ptr + index, mask=inside) + tl.load(y_ptr + index, mask=inside)
    tl.store(out_ptr + index, total, mask=inside)


def add(x, y):
    out, n = torch.empty_like(x), x.numel()
    add_kernel[(triton.cdiv(n, 1024),)](x, y, out, n, BLOCK=1024)
    return out


if __name__ == "__main__":
    x, y = torch.randn(100_003), torch.randn(100_003)
    torch.testing.assert_close(add(x, y), x + y, rtol=0, atol=0)
    print("vector add matches torch on", triton.runtime.driver.active.get_current_target().arch)
