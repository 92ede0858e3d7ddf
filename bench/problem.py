"""A launch with its inputs and its right answer, and the seeded arrays that those are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triton_riscv import from_numpy

from .results import BenchError

Array = NDArray[Any]
Sizes = tuple[int, ...]

_ALIGNMENT = 64  # as torch allocates


@dataclass
class Problem:
    """`launch` fills `out`, and may be repeated."""

    kernel: Any
    grid: Sizes
    arguments: tuple[Any, ...]
    """The arrays come first, and the last of them is the output."""
    expected: Callable[[], Array]
    eager: Callable[..., object]
    """Takes the torch module, and then the arrays as tensors."""
    rtol: float = 0.0
    atol: float = 0.0

    def __post_init__(self) -> None:
        self.arrays = [value for value in self.arguments if isinstance(value, np.ndarray)]
        self._values = [*map(from_numpy, self.arrays), *self.arguments[len(self.arrays) :]]

    def launch(self) -> Any:
        return self.kernel[self.grid](*self._values)

    def compile(self) -> Any:
        return self.kernel.run(*self._values, grid=self.grid, warmup=True)

    def check(self) -> None:
        out, expected = self.arrays[-1], self.expected()
        wrong = np.flatnonzero(~np.isclose(out, expected, self.rtol, self.atol))
        if wrong.size:
            first = wrong[0]
            raise BenchError(f"element {first} is {out.flat[first]}, not {expected.flat[first]}")


def aligned(values: Array, dtype: Any = np.float32) -> Array:
    size = values.size * np.dtype(dtype).itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    array: Array = memory[start : start + size].view(dtype).reshape(values.shape)
    array[...] = values
    return array


def normal(seed: int, *shape: int, scale: float = 1, mean: float = 0) -> Array:
    return aligned(np.random.default_rng(seed).standard_normal(shape, np.float32) * scale + mean)


def integers(seed: int, low: int, high: int, *shape: int, dtype: Any) -> Array:
    return aligned(np.random.default_rng(seed).integers(low, high, shape), dtype)


def unwritten(*shape: int, dtype: Any = np.float32) -> Array:
    """An output in which any element that a kernel skips fails the check."""
    return aligned(np.full(shape, np.nan if dtype == np.float32 else np.iinfo(dtype).min), dtype)


def double(x: Array) -> Array:
    return x.astype(np.float64)


def row_softmax(x: Array) -> Array:
    weights = np.exp(double(x) - x.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
