"""Builds a vector addition as a static RISC-V executable, and runs it under QEMU.

Try --dump-asm, or --compile-only and then `./rvv_vec_add.elf --repeat 100` on a board.
"""

import numpy as np
import triton
import triton.language as tl

from triton_riscv import standalone_kernel_cli


@triton.jit
def add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < n
    total = tl.load(x_ptr + index, mask=inside) + tl.load(y_ptr + index, mask=inside)
    tl.store(out_ptr + index, total, mask=inside)


if __name__ == "__main__":
    n = 100_003
    x, y = np.random.default_rng(0).standard_normal((2, n), np.float32)
    standalone_kernel_cli(
        add_kernel,
        {"x_ptr": x, "y_ptr": y, "out_ptr": np.zeros_like(x), "n": n},
        (triton.cdiv(n, 1024),),
        constexprs={"BLOCK": 1024},
        expected={"out_ptr": x + y},
        default_output="rvv_vec_add.elf",
    )
