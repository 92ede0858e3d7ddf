"""What the bare board runs: a softmax from `@triton.jit`, on NumPy arrays."""

import importlib.util
import platform
import shutil

import numpy as np
import triton
import triton.language as tl

from triton_riscv import from_numpy


@triton.jit  # type: ignore[untyped-decorator]
def softmax(x: tl.tensor, out: tl.tensor, width: int, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    offsets, mask = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + offsets, mask, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + offsets, powers / tl.sum(powers), mask)


def main() -> None:
    assert platform.machine() == "riscv64"
    assert not any(map(shutil.which, ("cc", "clang", "ld", "ld.lld", "cmake", "git", "nox", "pip")))
    assert not importlib.util.find_spec("torch")
    x = np.random.default_rng(0).standard_normal((37, 781), np.float32)
    out = np.zeros_like(x)
    compiled = softmax[(len(x),)](from_numpy(x), from_numpy(out), x.shape[1], BLOCK=1024)
    powers = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(out, powers / powers.sum(1, keepdims=True), rtol=1e-5)
    assert "vsetvli" in compiled.asm["asm"]
    print("A softmax compiled to RVV on the bare board agrees with NumPy")


if __name__ == "__main__":
    main()
