"""The twelve workloads: seeded inputs, the launch, the right answer, and eager torch's way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import triton
import triton.language as tl
from numpy.typing import NDArray

from triton_riscv import from_numpy

from . import kernels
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


def _aligned(values: Array, dtype: Any = np.float32) -> Array:
    size = values.size * np.dtype(dtype).itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    array: Array = memory[start : start + size].view(dtype).reshape(values.shape)
    array[...] = values
    return array


def _normal(seed: int, *shape: int, scale: float = 1, mean: float = 0) -> Array:
    return _aligned(np.random.default_rng(seed).standard_normal(shape, np.float32) * scale + mean)


def _integers(seed: int, low: int, high: int, *shape: int, dtype: Any) -> Array:
    return _aligned(np.random.default_rng(seed).integers(low, high, shape), dtype)


def _unwritten(*shape: int, dtype: Any = np.float32) -> Array:
    """An output in which any element that a kernel skips fails the check."""
    return _aligned(np.full(shape, np.nan if dtype == np.float32 else np.iinfo(dtype).min), dtype)


def _double(x: Array) -> Array:
    return x.astype(np.float64)


def _softmax(x: Array) -> Array:
    weights = np.exp(_double(x) - x.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def add(n: int, block: int) -> Problem:
    x, y = _normal(0, n), _normal(1, n)
    return Problem(
        kernels.add_kernel,
        (triton.cdiv(n, block),),
        (x, y, _unwritten(n), n, block),
        expected=lambda: x + y,
        eager=lambda torch, x, y, out: torch.add(x, y, out=out),
    )


def saxpy_select(n: int, block: int) -> Problem:
    x, y, alpha, slope = _normal(0, n), _normal(1, n), 1.5, 0.125

    def expected() -> Array:
        z = alpha * _double(x) + y
        return np.where(z < 0, slope * z, z)

    return Problem(
        kernels.saxpy_select_kernel,
        (triton.cdiv(n, block),),
        (x, y, _unwritten(n), alpha, slope, n, block),
        expected,
        eager=lambda torch, x, y, out: torch.nn.functional.leaky_relu_(
            torch.add(y, x, alpha=alpha, out=out), slope
        ),
        rtol=1e-6,
        atol=1e-6,
    )


def silu(n: int, block: int) -> Problem:
    x = _normal(0, n, scale=3)
    x[:4] = [-1e4, -100.0, 100.0, 1e4][:n]  # exp overflows and underflows
    return Problem(
        kernels.silu_kernel,
        (triton.cdiv(n, block),),
        (x, _unwritten(n), n, block),
        expected=lambda: x / (1 + np.exp(np.minimum(-_double(x), 700))),
        eager=lambda torch, x, out: torch.nn.functional.silu(x),
        rtol=2e-6,
        atol=1e-30,
    )


def softmax(rows: int, cols: int, block: int) -> Problem:
    x = _normal(0, rows, cols, scale=2)
    x[0, 1:3] = [-np.inf, -200.0][: cols - 1]
    x[1:2] += 500  # overflows unless the maximum is subtracted
    return Problem(
        kernels.softmax_kernel,
        (rows,),
        (x, _unwritten(rows, cols), cols, cols, cols, block),
        expected=lambda: _softmax(x),
        eager=lambda torch, x, out: torch.softmax(x, 1, out=out),
        rtol=1e-5,
        atol=1e-30,
    )


def layernorm(rows: int, cols: int, block: int) -> Problem:
    x, weight, bias, eps = _normal(0, rows, cols, mean=1), _normal(1, cols), _normal(2, cols), 1e-5

    def expected() -> Array:
        centred = x - _double(x).mean(axis=1, keepdims=True)
        deviation = np.sqrt(centred.var(axis=1, keepdims=True) + eps)
        return np.asarray(centred / deviation * weight + bias)

    return Problem(
        kernels.layernorm_kernel,
        (rows,),
        (x, weight, bias, _unwritten(rows, cols), cols, cols, cols, eps, block),
        expected,
        eager=lambda torch, x, weight, bias, out: torch.layer_norm(x, (cols,), weight, bias, eps),
        rtol=1e-5,
        atol=1e-5,
    )


def argmax(rows: int, cols: int, block: int) -> Problem:
    x = _normal(0, rows, cols)
    x[0, [cols // 3, cols // 2, cols - 1]] = 10.0  # the first of a tie wins
    x[1:2] -= 10  # padding must not win
    return Problem(
        kernels.argmax_kernel,
        (rows,),
        (x, _unwritten(rows, dtype=np.int32), cols, cols, block),
        expected=lambda: x.argmax(axis=1),
        eager=lambda torch, x, out: torch.argmax(x, 1),
    )


def _matmul(a: Array, b: Array, c: Array, blocks: Sizes, **rest: Any) -> Problem:
    (m, k), n = a.shape, b.shape[1]
    accumulator = tl.float32 if c.dtype == np.float32 else tl.int32
    return Problem(
        kernels.matmul_kernel,
        (triton.cdiv(m, blocks[0]), triton.cdiv(n, blocks[1])),
        (a, b, c, m, n, k, k, 1, n, 1, n, 1, accumulator, *blocks),
        expected=lambda: _double(a) @ _double(b),
        **rest,
    )


def matmul_f32(m: int, n: int, k: int, *blocks: int) -> Problem:
    return _matmul(
        *(_normal(0, m, k), _normal(1, k, n), _unwritten(m, n), blocks),
        eager=lambda torch, a, b, c: torch.mm(a, b, out=c),
        rtol=1e-5,
        atol=1e-4 * max(1, k / 256),
    )


def matmul_i8(m: int, n: int, k: int, *blocks: int) -> Problem:
    a, b = (
        _integers(0, -128, 128, m, k, dtype=np.int8),
        _integers(1, -128, 128, k, n, dtype=np.int8),
    )
    a[0], b[:, 0] = -128, -128  # two such products overflow 16 bits
    c = _unwritten(m, n, dtype=np.int32)
    return _matmul(a, b, c, blocks, eager=lambda torch, a, b, c: torch._int_mm(a, b, out=c))


def gemv(rows: int, cols: int, block_rows: int, block_cols: int) -> Problem:
    a, x = _normal(0, rows, cols), _normal(1, cols)
    return Problem(
        kernels.gemv_kernel,
        (triton.cdiv(rows, block_rows),),
        (a, x, _unwritten(rows), cols, rows, cols, block_rows, block_cols),
        expected=lambda: _double(a) @ _double(x),
        eager=lambda torch, a, x, out: torch.mv(a, x, out=out),
        rtol=1e-5,
        atol=2e-4,
    )


def transpose(rows: int, cols: int, block: int) -> Problem:
    x = _normal(0, rows, cols)
    return Problem(
        kernels.transpose_kernel,
        (triton.cdiv(rows, block), triton.cdiv(cols, block)),
        (x, _unwritten(cols, rows), cols, rows, rows, cols, block),
        expected=lambda: x.T,
        eager=lambda torch, x, out: out.copy_(x.T),
    )


def embedding(tokens: int, dim: int, entries: int, block: int) -> Problem:
    table, ids = _normal(0, entries, dim), _integers(1, 0, entries, tokens, dtype=np.int64)
    return Problem(
        kernels.embedding_kernel,
        (tokens,),
        (table, ids, _unwritten(tokens, dim), dim, dim, dim, block),
        expected=lambda: table[ids],
        eager=lambda torch, table, ids, out: torch.index_select(table, 0, ids, out=out),
    )


def attention(heads: int, length: int, dim: int, block_queries: int, block_keys: int) -> Problem:
    q, k, v = (_normal(seed, heads, length, dim) for seed in range(3))
    out, scale = _unwritten(heads, length, dim), dim**-0.5
    return Problem(
        kernels.attention_kernel,
        (triton.cdiv(length, block_queries), heads),
        (q, k, v, out, length * dim, dim, length, scale, dim, block_queries, block_keys),
        expected=lambda: _softmax(_double(q) @ _double(k).swapaxes(1, 2) * scale) @ v,
        eager=lambda torch, q, k, v, out: torch.nn.functional.scaled_dot_product_attention(
            q[None], k[None], v[None]
        ),
        rtol=1e-5,
        atol=5e-6,
    )
