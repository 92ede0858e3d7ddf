"""Every value of every narrow float type, and every boundary between two of them."""

import functools
from dataclasses import dataclass
from math import inf, nan

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from support.libdevice_calls import assert_identical

pytestmark = pytest.mark.kernel

BLOCK = 1024


@dataclass(frozen=True)
class Format:
    triton: tl.dtype
    torch: torch.dtype | None

    @property
    def storage(self):
        return torch.int16 if self.triton.primitive_bitwidth == 16 else torch.int8

    @functools.cached_property
    def codes(self):
        return torch.arange(2**self.triton.primitive_bitwidth).to(self.storage)

    def decode(self, codes):
        if self.torch:
            return codes.view(self.torch).double().numpy()
        # fp8e4b15 is fp8e4nv with a bias larger by 8, and a number in place of NaN.
        size = (codes & 127).view(torch.float8_e4m3fn).double().nan_to_num(480) / 256
        return torch.where(codes < 0, -size, size).numpy()

    @functools.cached_property
    def grid(self):
        """The values that rounding can give, from zero up."""
        values = self.decode(self.codes)
        return np.unique(np.abs(values[np.abs(values) < (inf if self.torch else 1.8)]))

    def round(self, x, rounding):
        """Finds the neighbours of `x` in the grid. Only the 16-bit types overflow."""
        grid, saturates = self.grid, self.storage == torch.int8
        if not saturates:
            grid = np.append(grid, 2 * grid[-1] - grid[-2])
        size = np.minimum(np.abs(x), grid[-1])
        below = np.minimum(np.searchsorted(grid, size, "right"), len(self.grid)) - 1
        above = np.minimum(below + 1, len(grid) - 1)
        middle = (grid[below] + grid[above]) / 2
        up = (size > middle) | ((size == middle) & (below % 2 == 1))
        size = grid[np.where(up & (rounding == "rtne"), above, below)]
        if not saturates:
            size[(size == grid[-1]) | np.isinf(x)] = inf
        result = np.where(np.isnan(x), nan if self.torch else size, size) * np.copysign(1, x)
        return result + 0.0 if "fnuz" in str(self.torch) else result


FORMATS = {
    "f16": Format(tl.float16, torch.float16),
    "bf16": Format(tl.bfloat16, torch.bfloat16),
    "e4nv": Format(tl.float8e4nv, torch.float8_e4m3fn),
    "e5": Format(tl.float8e5, torch.float8_e5m2),
    "e4b8": Format(tl.float8e4b8, torch.float8_e4m3fnuz),
    "e5b16": Format(tl.float8e5b16, torch.float8_e5m2fnuz),
    "e4b15": Format(tl.float8e4b15, None),
}
each_format = pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
HALVES = [FORMATS["f16"], FORMATS["bf16"]]


@pytest.fixture(autouse=True, params=["this CPU", "without f16"])
def cpu(request, monkeypatch):
    if request.param == "without f16":
        monkeypatch.setenv("TRITON_RISCV_TARGET", "qemu")
        monkeypatch.setenv("TRITON_RISCV_MARCH", "rv64gcv")


@triton.jit
def cast_kernel(sources, targets, n, ROUNDINGS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for k in tl.static_range(len(targets)):
        x = tl.load(sources[k] + i, mask=i < n)
        y = x.to(targets[k].dtype.element_ty, fp_downcast_rounding=ROUNDINGS[k])
        tl.store(targets[k] + i, y, mask=i < n)


def cast(sources, targets, roundings, n):
    cast_kernel[(triton.cdiv(n, BLOCK),)](
        tuple(sources), tuple(targets), n, tuple(roundings), BLOCK
    )


@each_format
def test_every_value_widens(format):
    codes, values = format.codes, format.decode(format.codes)
    wide = [torch.zeros(len(codes), dtype=t) for t in (torch.float32, torch.float64)]
    halves = [torch.zeros(len(codes), dtype=half.torch) for half in HALVES]
    cast([triton.reinterpret(codes, format.triton)] * 4, wide + halves, [None] * 4, len(codes))
    for actual in wide:
        assert_identical(actual.numpy(), values)
    for half, actual in zip(HALVES, halves):
        assert_identical(half.decode(actual), half.round(values, "rtne"))


def boundaries(format, dtype):
    """Each value, each midpoint, and the numbers of `dtype` on either side of those."""
    grid = np.append(format.grid, 2 * format.grid[-1] - format.grid[-2])
    with np.errstate(over="ignore"):
        x = np.concatenate([grid, (grid[1:] + grid[:-1]) / 2, [1e300, 1e-300, inf]]).astype(dtype)
    x = np.concatenate([x, np.nextafter(x, dtype(0)), np.nextafter(x, dtype(inf))])
    bits = f"i{x.itemsize}"
    nans = np.array([np.iinfo(bits).max, np.array(inf, dtype).view(bits) + 1], bits).view(dtype)
    return torch.from_numpy(np.concatenate([x, nans, -x, -nans]))


def check_narrowing(format, sources):
    cases = [(x, rounding) for x in sources for rounding in ("rtne", "rtz")]
    n = len(sources[0])
    codes = [torch.zeros(n, dtype=format.storage) for _ in cases]
    targets = [triton.reinterpret(out, format.triton) for out in codes]
    cast([x for x, _ in cases], targets, [rounding for _, rounding in cases], n)
    for (x, rounding), actual in zip(cases, codes):
        known = np.full(n, True) if format.torch else ~x.isnan().numpy()
        with np.errstate(invalid="ignore"):
            expected = format.round(x.double().numpy(), rounding)
        assert_identical(format.decode(actual)[known], expected[known])


@each_format
def test_every_boundary_rounds_the_right_way(format):
    check_narrowing(format, [boundaries(format, np.float32), boundaries(format, np.float64)])


@pytest.mark.parametrize("name", [name for name in FORMATS if name.startswith("e")])
def test_every_half_narrows_to_fp8(name):
    check_narrowing(FORMATS[name], [half.codes.view(half.torch) for half in HALVES])


def test_double_narrows_toward_zero():
    x = torch.tensor([1 + 2**-23 - 2**-50, -1e300, 2e-45, -1e-300, inf, nan], dtype=torch.float64)
    out = torch.zeros(len(x))
    cast([x], [out], ["rtz"], len(x))
    assert_identical(out.numpy(), [1, np.finfo(np.float32).min, 2.0**-149, -0.0, inf, nan])


@triton.jit
def arithmetic_kernel(x, y, out, N: tl.constexpr):
    i = tl.arange(0, N)
    a, b = tl.load(x + i), tl.load(y + i)
    rows = (a + b, a - b, a * b, (a + b) - b, -a, tl.abs(a), tl.where(a < b, a, b))
    for k in tl.static_range(len(rows)):
        tl.store(out + k * N + i, rows[k])


@pytest.mark.parametrize("format", HALVES, ids=["f16", "bf16"])
def test_arithmetic_rounds_after_each_operation(format):
    a = format.codes.view(format.torch)
    b = a.roll(300)
    expected = torch.stack(
        [a + b, a - b, a * b, (a + b) - b, -a, a.abs(), torch.where(a < b, a, b)]
    )
    out = torch.zeros_like(expected)
    arithmetic_kernel[(1,)](a, b, out, len(a))
    assert_identical(format.decode(out), format.decode(expected))
