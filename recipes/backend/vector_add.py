"""Bootstrap's last step: compile a vector add for RISC-V, run it, and check the result."""

import os
import sys

import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


@triton.jit  # type: ignore[untyped-decorator]
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, size: int, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < size
    tl.store(out + offsets, tl.load(x + offsets, mask) + tl.load(y + offsets, mask), mask)


def main() -> None:
    size, block = 1000, 256
    x = np.arange(size, dtype=np.float32)
    y, out = np.sqrt(x), np.zeros_like(x)
    arrays = [from_numpy(array) for array in (x, y, out)]
    compiled = add[(triton.cdiv(size, block),)](*arrays, size, BLOCK=block)
    if wrong := np.flatnonzero(out != x + y).tolist():
        sys.exit(f"error: the vector add is wrong at {len(wrong)} places, first at {wrong[0]}")
    is_emulated = os.environ["TRITON_RISCV_TARGET"] == "qemu"
    has_vectors = "vfadd.v" in compiled.asm["asm"]
    if is_emulated and not has_vectors:  # a real core may lack V; the emulated one has it
        sys.exit("error: the vector add was compiled without RISC-V vector instructions")
    code = "RVV" if has_vectors else "scalar RISC-V code"
    print(f"A vector add compiled to {code} gives the right result", end=" ")
    print("under QEMU" if is_emulated else "on this machine")


if __name__ == "__main__":
    main()
