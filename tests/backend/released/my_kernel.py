import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


@triton.jit
def shift(x_ptr, BLOCK: tl.constexpr):
    pointers = x_ptr + tl.arange(0, BLOCK)
    tl.store(pointers, tl.load(pointers) + 1234)


x = np.zeros(64, np.int32)
shift[(1,)](from_numpy(x), BLOCK=64)
print("added", x[0])
