import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


x = np.arange(5, dtype=np.float32)
compiled = double[(1,)](from_numpy(x), 5, BLOCK=8)
print(x)

with open("double.ttir", "w") as file:
    file.write(compiled.asm["ttir"])
