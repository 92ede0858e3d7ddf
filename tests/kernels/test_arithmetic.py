"""Elementwise arithmetic: every type, casts, special values, math functions and random numbers."""

import math

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from support.tensors import check, dev, output

pytestmark = pytest.mark.kernel


INTS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
N = 64


def integers(name, seed):
    """N numpy integers over the whole range of the type, the extremes among them."""
    info, rng = np.iinfo(name), np.random.default_rng(seed)
    values = rng.integers(info.min, info.max, N, dtype=name, endpoint=True)
    values[:4] = info.min, info.max, 0, 1
    return rng.permutation(values)


def upload(array):
    return dev(torch.from_numpy(array))


@triton.jit
def store_rows(out, rows, N: tl.constexpr):
    for r in tl.static_range(len(rows)):
        tl.store(out + r * N + tl.arange(0, N), rows[r])


@triton.jit
def integer_kernel(x, y, out, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(
        out, (a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, tl.minimum(a, b), tl.maximum(a, b)), N
    )
    store_rows(out + 9 * N, (a < b, a <= b, a > b, a >= b, a == b, a != b), N)


@pytest.mark.parametrize("name", INTS)
def test_integer_operators_wrap_and_respect_sign(name):
    a, b, out = integers(name, 0), integers(name, 1), output(15, N, dtype=getattr(torch, name))
    b[:3] = a[:3]
    integer_kernel[(1,)](upload(a), upload(b), out, N)
    rows = [a + b, a - b, a * b, a & b, a | b, a ^ b, ~a, np.minimum(a, b), np.maximum(a, b)]
    check(out, np.stack(rows + [a < b, a <= b, a > b, a >= b, a == b, a != b]))


@triton.jit
def divide_shift_kernel(x, y, amounts, out, N: tl.constexpr):
    i = tl.arange(0, N)
    a, b, s = tl.load(x + i), tl.load(y + i), tl.load(amounts + i)
    store_rows(out, (a // b, a % b, a // 8, a % 8, a // 7, a << s, a >> s), N)


@pytest.mark.parametrize("name", ["int8", "int32", "int64", "uint8", "uint32", "uint64"])
def test_c_style_division_and_shifts(name):
    a, bits = integers(name, 0), np.iinfo(name).bits
    s = (np.arange(N) % bits).astype(name)
    b = integers(name, 1) >> s
    b[(b == 0) | (b + 1 == 0)] = 3  # x / 0 and MIN / -1 are undefined
    out = output(7, N, dtype=getattr(torch, name))
    divide_shift_kernel[(1,)](upload(a), upload(b), upload(s), out, N)

    def quotient(d):
        return (a - np.fmod(a, d)) // d

    check(
        out,
        np.stack(
            [quotient(b), np.fmod(a, b), quotient(8), np.fmod(a, 8), quotient(7), a << s, a >> s]
        ),
    )


@triton.jit
def masked_division_kernel(x, y, out, n, N: tl.constexpr):
    i = tl.arange(0, N)
    a, b = tl.load(x + i, mask=i < n, other=0), tl.load(y + i, mask=i < n, other=0)
    tl.store(out + i, a // b + a % b, mask=i < n)


def test_zero_divisors_in_discarded_lanes_do_not_trap():
    a, b, out = (
        torch.randint(0, 999, (21,)),
        torch.randint(1, 9, (21,)),
        output(21, dtype=torch.int64),
    )
    masked_division_kernel[(1,)](dev(a), dev(b), out, 21, 32)
    check(out, a // b + a % b)


@triton.jit
def binary_kernel(x, y, out, FN: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, FN(tl.load(x + i), tl.load(y + i)))


@triton.jit
def high_half(a, b):
    return tl.umulhi(a, b)


@pytest.mark.parametrize("name", ["uint32", "uint64"])
def test_umulhi(name):
    a, b, out = integers(name, 0), integers(name, 1), output(N, dtype=getattr(torch, name))
    binary_kernel[(1,)](upload(a), upload(b), out, high_half, N)
    check(out, np.array([int(p) * int(q) >> np.iinfo(name).bits for p, q in zip(a, b)], dtype=name))


@triton.jit
def add(a, b):
    return a + b


@pytest.mark.parametrize("x, y, result", [("int8", "uint8", "uint8"), ("uint16", "int32", "int32")])
def test_integer_promotion_follows_c(x, y, result):
    a, b, out = integers(x, 0), integers(y, 1), output(N, dtype=torch.int64)
    binary_kernel[(1,)](upload(a), upload(b), out, add, N)
    check(out, (a.astype(result) + b.astype(result)).astype("int64"))


@triton.jit
def bool_kernel(x, y, out, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(out, (a & b, a | b, a ^ b, a == b, tl.where(a, b, b == 0)), N)


def test_bool_tensors():
    a, b, out = torch.rand(N) < 0.5, torch.rand(N) < 0.5, output(5, N, dtype=torch.uint8)
    bool_kernel[(1,)](dev(a), dev(b), out.view(torch.bool), N)
    check(out, torch.stack([a & b, a | b, a ^ b, a == b, torch.where(a, b, ~b)]))


@triton.jit
def float_kernel(x, y, exact, quotient, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(
        exact, (a + b, a - b, a * b, -a, tl.abs(a), tl.where(a < b, a, b), tl.maximum(a, b)), N
    )
    tl.store(quotient + tl.arange(0, N), a / b)


@pytest.mark.parametrize("name", FLOATS)
def test_float_operators_round_to_their_type(name):
    dtype = getattr(torch, name)
    a, b = torch.randn(2, N, dtype=torch.float64).to(dtype)
    exact, quotient = (
        output(7, N, dtype=torch.float64),
        output(N, dtype=dtype),
    )  # f64 exposes excess precision
    float_kernel[(1,)](dev(a), dev(b), exact, quotient, N)
    check(exact, torch.stack([a + b, a - b, a * b, -a, a.abs(), a.minimum(b), a.maximum(b)]))
    check(
        quotient, a.double() / b.double(), tol=2 * torch.finfo(dtype).eps
    )  # `/` may be 2 ulps off


@triton.jit
def remainder(a, b):
    return a % b


def test_float_remainder_takes_the_sign_of_the_dividend():
    a, b, out = (
        torch.randint(-200, 200, (N,)) / 4,
        torch.tensor([2.0, -4.0, 0.5, -8.0]).repeat(N // 4),
        output(N),
    )
    binary_kernel[(1,)](dev(a), dev(b), out, remainder, N)
    check(out, torch.fmod(a, b))


@triton.jit
def cast_kernel(
    x, out, N: tl.constexpr, ROUNDING: tl.constexpr = None, BITCAST: tl.constexpr = False
):
    i = tl.arange(0, N)
    tl.store(
        out + i,
        tl.load(x + i).to(out.dtype.element_ty, fp_downcast_rounding=ROUNDING, bitcast=BITCAST),
    )


@pytest.mark.parametrize(
    "src, dst",
    [
        ("int8", "uint64"),
        ("uint8", "int32"),
        ("int64", "int16"),
        ("uint32", "float32"),
        ("uint64", "float64"),
    ]
    + [("int64", "float32"), ("int16", "float16")],
)
def test_cast_from_integer(src, dst):
    x, out = integers(src, 0), output(N, dtype=getattr(torch, dst))
    cast_kernel[(1,)](upload(x), out, N)
    check(out, x.astype(dst))


@pytest.mark.parametrize(
    "src, dst", [("float32", "int32"), ("float32", "uint32"), ("float64", "int64")]
)
def test_cast_to_integer_truncates(src, dst):
    low, high = np.iinfo(dst).min, np.iinfo(dst).max
    x = np.concatenate(
        [np.linspace(low * 0.99, high * 0.99, N // 2), np.linspace(max(low, -3.9), 3.9, N // 2)]
    )
    out = output(N, dtype=getattr(torch, dst))
    cast_kernel[(1,)](upload(x.astype(src)), out, N)
    check(out, x.astype(src).astype(dst))


@pytest.mark.parametrize(
    "src, dst",
    [("float32", "float16"), ("float32", "bfloat16"), ("float64", "float32")]
    + [("float16", "float32"), ("bfloat16", "float16")],
)
def test_cast_between_floats_rounds_to_nearest_even(src, dst):
    ties = [1 + k * 2.0**-p for p in (8, 11, 24) for k in (1, 3)]
    edges = torch.tensor(
        ties + [65519, 65520, 3e-6, -1e-7, math.inf, -math.inf, math.nan], dtype=torch.float64
    )
    x = torch.cat([edges, torch.randn(N - len(edges), dtype=torch.float64)]).to(getattr(torch, src))
    out = output(N, dtype=getattr(torch, dst))
    cast_kernel[(1,)](dev(x), out, N)
    check(out, x.to(out.dtype))


def test_cast_rounding_towards_zero():
    x, out = torch.randn(N), output(N, dtype=torch.bfloat16)
    cast_kernel[(1,)](dev(x), out, N, ROUNDING="rtz")
    check(out, (x.view(torch.int32) & -65536).view(torch.float32))


def test_bitcast():
    x, out = torch.randn(N), output(N, dtype=torch.int32)
    cast_kernel[(1,)](dev(x), out, N, BITCAST=True)
    check(out, x.view(torch.int32))


def finite_fp8(dtype):
    """Every bit pattern of the type, with zero in place of NaN and infinity."""
    bits = torch.arange(256, dtype=torch.uint8)
    return (bits * bits.view(dtype).float().isfinite()).view(dtype)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_fp8_widens_exactly(name):
    x, out = finite_fp8(getattr(torch, name)), output(256)
    cast_kernel[(1,)](dev(x), out, 256)
    check(out, x.float())


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_fp8_narrows_to_nearest_even(name):
    dtype = getattr(torch, name)
    grid = finite_fp8(dtype).float().sort().values
    x = torch.cat(
        [grid.lerp(grid.roll(1), t) for t in (0.0, 0.25, 0.5, 0.75)]
    )  # in range, ties included
    out = output(1024, dtype=torch.uint8)
    cast_kernel[(1,)](dev(x), out.view(dtype), 1024)
    check(out, x.to(dtype).view(torch.uint8))


@triton.jit
def nan_kernel(x, y, out, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(out, (a + b, a * b, a - a, a * 0.0, a == b, a != b, a < b, a >= b, a.to(tl.int1)), N)
    ALL: tl.constexpr = tl.PropagateNan.ALL
    store_rows(out + 9 * N, (tl.minimum(a, b, ALL), tl.maximum(a, b, ALL)), N)


def special_pairs(dtype=torch.float32):
    values = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.5, -2.0, 3.0], dtype=dtype)
    return values.repeat_interleave(8), values.repeat(8)


@pytest.mark.parametrize("name", ["float16", "float32"])
def test_nan_and_infinity_propagate(name):
    (a, b), out = special_pairs(getattr(torch, name)), output(11, N)
    nan_kernel[(1,)](dev(a), dev(b), out, N)
    rows = [
        a + b,
        a * b,
        a - a,
        a * 0,
        a == b,
        a != b,
        a < b,
        a >= b,
        a != 0,
        a.minimum(b),
        a.maximum(b),
    ]
    check(out, torch.stack(rows))


@triton.jit
def min_max_kernel(x, y, out, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(out, (tl.minimum(a, b), tl.maximum(a, b)), N)


def test_minimum_and_maximum_ignore_nan_by_default():
    (a, b), out = special_pairs(), output(2, N)
    min_max_kernel[(1,)](dev(a), dev(b), out, N)
    check(out, torch.stack([a.fmin(b), a.fmax(b)]))


@triton.jit
def signed_zero_kernel(x, out, N: tl.constexpr):
    a = tl.load(x + tl.arange(0, N))
    store_rows(out, (-a, tl.abs(a), a + 0.0, a * -1.0, a * 0.0), N)


def test_sign_of_zero():
    a, out = torch.tensor([0.0, -0.0, 2.0, -2.0]), output(5, 4, dtype=torch.int32)
    signed_zero_kernel[(1,)](dev(a), out.view(torch.float32), 4)
    check(out, torch.stack([-a, a.abs(), a + 0.0, a * -1.0, a * 0.0]).view(torch.int32))


@triton.jit
def clamp_symmetric(a, limit):
    return tl.clamp(a, -limit, limit, propagate_nan=tl.PropagateNan.ALL)


def test_clamp():
    a, limit, out = torch.randn(N), torch.rand(N), output(N)
    a[:3] = torch.tensor([math.nan, math.inf, -math.inf])
    binary_kernel[(1,)](dev(a), dev(limit), out, clamp_symmetric, N)
    check(out, a.clamp(-limit, limit))


@triton.jit
def math_kernel(x, y, out, N: tl.constexpr):
    a, p = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(
        out, (tl.exp(a), tl.exp2(a), tl.sin(a), tl.cos(a), tl.erf(a), tl.sigmoid(a), tl.floor(a)), N
    )
    store_rows(
        out + 7 * N,
        (tl.ceil(a), tl.log(p), tl.log2(p), tl.sqrt(p), tl.rsqrt(p), tl.fma(a, p, a)),
        N,
    )


def math_reference(a, p):
    a, p = a.double(), p.double()
    rows = [a.exp(), a.exp2(), a.sin(), a.cos(), a.erf(), a.sigmoid(), a.floor()]
    return torch.stack(rows + [a.ceil(), p.log(), p.log2(), p.sqrt(), p.rsqrt(), a * p + a])


@pytest.mark.parametrize(
    "name, tol", [("float32", 2e-6), ("float64", 1e-14)]
)  # some tens of ulps at most
def test_math_functions(name, tol):
    dtype = getattr(torch, name)
    a, p, out = (
        torch.randn(N, dtype=dtype) * 3,
        (torch.randn(N, dtype=dtype) * 5).exp(),
        output(13, N, dtype=dtype),
    )
    math_kernel[(1,)](dev(a), dev(p), out, N)
    check(out, math_reference(a, p), tol)


def test_math_functions_at_the_edges():
    a = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -200.0, 200.0, 80.0, -12345.0])
    p, out = torch.tensor([math.nan, math.inf, 1.0, 0.0, -1.0, 1e30, 1e-30, 2.0]), output(13, 8)
    math_kernel[(1,)](dev(a), dev(p), out, 8)
    check(
        out, math_reference(a, p).float(), tol=1e-5
    )  # exp(80) magnifies the rounding of its argument 80 times


@triton.jit
def rounded_kernel(x, y, out, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(out, (tl.div_rn(a, b), tl.sqrt_rn(tl.abs(a))), N)


def test_correctly_rounded_division_and_square_root():
    a, b, out = torch.randn(N), torch.randn(N), output(2, N)
    rounded_kernel[(1,)](dev(a), dev(b), out, N)
    check(out, torch.stack([a.double() / b.double(), a.double().abs().sqrt()]))


@triton.jit
def libdevice_kernel(x, out, NAME: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, getattr(libdevice, NAME)(tl.load(x + i)))


@pytest.mark.parametrize(
    "name, low, high",
    [("tanh", -12, 12), ("log1p", -0.9, 9), ("expm1", -3, 3), ("rsqrt", 0.01, 9), ("asin", -1, 1)]
    + [("atan", -9, 9), ("erfc", -3, 3), ("erfinv", -0.99, 0.99), ("lgamma", 0.1, 9)],
)
def test_libdevice_function(name, low, high):
    for dtype, tol in [(torch.float32, 2e-6), (torch.float64, 1e-14)]:  # some tens of ulps at most
        x, out = torch.linspace(low, high, N, dtype=dtype), output(N, dtype=dtype)
        libdevice_kernel[(1,)](dev(x), out, name, N)
        check(out, getattr(torch, name)(x.double()), tol)


@triton.jit
def libdevice_binary_kernel(x, y, out, N: tl.constexpr):
    a, b = tl.load(x + tl.arange(0, N)), tl.load(y + tl.arange(0, N))
    store_rows(out, (libdevice.pow(tl.abs(a), b), libdevice.atan2(a, b), libdevice.hypot(a, b)), N)


def test_libdevice_two_arguments():
    a, b, out = torch.randn(N), torch.randn(N), output(3, N)
    libdevice_binary_kernel[(1,)](dev(a), dev(b), out, N)
    a, b = a.double(), b.double()
    check(
        out, torch.stack([a.abs() ** b, a.atan2(b), a.hypot(b)]), tol=2e-6
    )  # some tens of ulps at most


@triton.jit
def libdevice_exact_kernel(x, out, N: tl.constexpr):
    a = tl.load(x + tl.arange(0, N))
    store_rows(out, (libdevice.rint(a), libdevice.round(a), libdevice.trunc(a)), N)
    store_rows(out + 3 * N, (libdevice.isnan(a) != 0, libdevice.isinf(a) != 0), N)


def test_libdevice_rounding_and_classification():
    a, out = torch.tensor([0.5, 1.5, 2.5, -2.5, -1.75, 1e10, math.nan, -math.inf]), output(5, 8)
    libdevice_exact_kernel[(1,)](dev(a), out, 8)
    away = (a.abs() + 0.5).floor().copysign(a)
    check(out, torch.stack([a.round(), away, a.trunc(), a.isnan(), a.isinf()]))


def philox_reference(seed, counters):
    """Philox4x32-10 (Salmon et al., 2011) of the 64-bit counters, as four rows of words."""
    words = []
    for counter in counters:
        c, key = [counter % 2**32, counter >> 32, 0, 0], [seed % 2**32, seed >> 32]
        for _ in range(10):
            (hi0, lo0), (hi1, lo1) = (
                divmod(0xD2511F53 * c[0], 2**32),
                divmod(0xCD9E8D57 * c[2], 2**32),
            )
            c = [hi1 ^ c[1] ^ key[0], lo1, hi0 ^ c[3] ^ key[1], lo0]
            key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
        words.append(c)
    return np.array(words, dtype="uint32").T.copy()


@triton.jit
def random_kernel(words, floats, seed, first, N: tl.constexpr):
    counters = first + tl.arange(0, N)
    store_rows(words, tl.randint4x(seed, counters), N)
    store_rows(floats, (tl.rand(seed, counters), tl.randn(seed, counters)), N)


@pytest.mark.parametrize(
    "seed, first", [(1234, 0), (2**45 + 17, 2**33 - 5)], ids=["32bit", "64bit"]
)
def test_random_numbers_follow_philox(seed, first):
    words, floats = output(4, N, dtype=torch.uint32), output(2, N)
    random_kernel[(1,)](words, floats, seed, first, N)
    expected = philox_reference(seed, range(first, first + N))
    check(words, expected)
    signed = expected.view("int32")
    u = np.where(signed < 0, ~signed, signed) / 2.0**31
    normal = np.sqrt(-2 * np.log(u[0])) * np.cos(2 * np.pi * u[1])
    check(floats, np.stack([u[0], normal]), tol=1e-5)  # Box-Muller in f32
