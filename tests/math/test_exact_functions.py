"""The libdevice functions that have one right answer, against Python's integers and fractions."""

import inspect
import math
import operator
import struct
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice

from support.libdevice_calls import Call, assert_identical, evaluate
from support.real_functions import FUNCTIONS
from triton_riscv import from_numpy

pytestmark = pytest.mark.kernel

N = 96
F32, F64, I32, I64, U32, U64 = "float32", "float64", "int32", "int64", "uint32", "uint64"
MODES = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}
SPECIAL = [0.0, -0.0, inf, -inf, nan, 0.5, -0.5, 1.5, 2.5, -2.5, 1e-40, 2.0**31, 2.0**63, 2.0**64]


def operand(dtype, seed, finite):
    random = np.random.default_rng(seed)
    if dtype in (F32, F64):
        x = random.normal(size=N) * 2 ** random.uniform(-4, 40, N)
        x[: len(SPECIAL)] = x[: len(SPECIAL)] if finite else random.permutation(SPECIAL)
        return x.astype(dtype)
    info = np.iinfo(dtype)
    x = random.integers(info.min, info.max, N, dtype)
    x[N // 2 :] >>= random.integers(0, info.bits, N // 2, dtype)
    x[:4] = random.permutation(np.array([0, 1, info.min, info.max], dtype))
    return x


def round_to(dtype, mode, exact):
    """The fraction `exact` in the float type's normal range."""
    unit = Fraction(2) ** (math.frexp(exact)[1] - 1 - np.finfo(dtype).nmant)
    if abs(exact) < unit * 2 ** np.finfo(dtype).nmant:  # frexp saw it rounded up
        unit /= 2
    return float(MODES[mode](exact / unit) * unit)


def root(x):
    return Fraction(math.isqrt(int(x * 4**200)), 2**200)


def to_integer(dtype, rounding):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return lambda x: 0 if math.isnan(x) else high if x > high else low if x < low else rounding(x)


def round_half_away(x):
    return math.trunc(Fraction(x) + Fraction(math.copysign(0.5, x)))


def whole(rounding):
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def recast(source, target):
    return lambda *x: struct.unpack(target, struct.pack(source, *x))[0]


def unsigned(x, bits):
    return x % 2**bits


def low_24(x):
    return unsigned(x + 2**23, 24) - 2**23


def byte_perm(x, y, selector):
    source = struct.pack("<ii", x, y)
    return sum(source[selector >> 4 * i & 7] << 8 * i for i in range(4))


def ilogb(x):
    if math.isinf(x):
        return 2**31 - 1
    return math.frexp(x)[1] - 1 if abs(x) > 0 else -(2**31)


def upper_word(x):
    return recast("q", "d")(recast("d", "q")(x) >> 32 << 32)


def integer_cases():
    for t, bits in ((I32, 32), (I64, 64)):
        yield "abs", [t], t, abs
        yield "brev", [t], t, lambda x, n=bits: int(f"{unsigned(x, n):0{n}b}"[::-1], 2)
        yield "clz", [t], I32, lambda x, n=bits: n - unsigned(x, n).bit_length()
        yield "ffs", [t], I32, lambda x: (x & -x).bit_length()
        yield "popc", [t], I32, lambda x, n=bits: unsigned(x, n).bit_count()
    for t in (I32, U32, I64, U64):
        yield "mulhi", [t, t], t, lambda x, y, n=int(t[-2:]): x * y >> n
    for t in (I32, U32):
        yield "hadd", [t, t], t, lambda x, y: (x + y) >> 1
        yield "rhadd", [t, t], t, lambda x, y: (x + y + 1) >> 1
        yield "sad", [t, t, U32], t, lambda x, y, z: abs(x - y) + z
    yield "mul24", [I32, I32], I32, lambda x, y: low_24(x) * low_24(y)
    yield "mul24", [U32, U32], U32, lambda x, y: unsigned(x, 24) * unsigned(y, 24)
    yield "byte_perm", [I32] * 3, I32, byte_perm


def float_cases():
    for t in (F32, F64):
        roundings = {"ceil": math.ceil, "floor": math.floor, "trunc": math.trunc}
        roundings |= {"rint": round, "nearbyint": round, "round": round_half_away}
        for name, rounding in roundings.items():
            yield name, [t], t, whole(rounding)
        yield "abs", [t], t, abs
        yield "copysign", [t, t], t, math.copysign
        yield "fdim", [t, t], t, lambda x, y: 0.0 if x <= y else x - y
        yield "fmod", [t, t], t, np.fmod
        yield "ilogb", [t], I32, ilogb
        yield "isinf", [t], I32, math.isinf
        yield "isnan", [t], I32, math.isnan
        yield "finitef" if t == F32 else "isfinited", [t], I32, math.isfinite
        yield "ldexp", [t, I32], t, np.ldexp
        yield "scalbn", [t, I32], t, np.ldexp
        yield "llrint", [t], I64, to_integer(I64, round)
        yield "llround", [t], I64, to_integer(I64, round_half_away)
        yield "logb", [t], t, lambda x: ilogb(x) if 0 < abs(x) < inf else np.log(abs(x))
        yield "nextafter", [t, t], t, lambda *x, t=t: np.nextafter(*np.array(x, t))
        yield "signbit", [t], I32, np.signbit
        yield "sqrt", [t], t, np.sqrt
    yield "saturatef", [F32], F32, lambda x: min(x, 1) if x > 0 else 0
    yield "float_as_int", [F32], I32, recast("f", "i")
    yield "float_as_uint", [F32], I32, recast("f", "i")
    yield "int_as_float", [I32], F32, recast("i", "f")
    yield "uint_as_float", [U32], F32, recast("I", "f")
    yield "double_as_longlong", [F64], I64, recast("d", "q")
    yield "longlong_as_double", [I64], F64, recast("q", "d")
    yield "double2loint", [F64], I32, recast("d", "<i4x")
    yield "double2hiint", [F64], I32, recast("d", "<4xi")
    yield "hiloint2double", [I32, I32], F64, lambda high, low: recast("<ii", "d")(low, high)


def to_integer_cases():
    for mode, rounding in MODES.items():
        for source, t in (("float", F32), ("double", F64)):
            for target, result in (("int", I32), ("uint", U32), ("ll", I64), ("ull", U64)):
                yield f"{source}2{target}_{mode}", [t], result, to_integer(result, rounding)


def finite_cases():
    def rounded(t, mode, operation):
        return lambda *x: round_to(t, mode, operation(*map(Fraction, x)))

    def rooted(function):
        return lambda x: function(x) if x > 0 else nan

    binary = {
        "add": operator.add,
        "sub": operator.sub,
        "mul": operator.mul,
        "div": operator.truediv,
    }
    conversions = [("double2float", F64, F32), ("int2float", I32, F32), ("uint2float", U32, F32)]
    conversions += [("ll2float", I64, F32), ("ull2float", U64, F32)]
    conversions += [("ll2double", I64, F64), ("ull2double", U64, F64)]
    for mode in MODES:
        for t in (F32, F64):
            for name, operation in binary.items():
                yield f"{name}_{mode}", [t, t], t, rounded(t, mode, operation)
            yield f"fma_{mode}", [t] * 3, t, rounded(t, mode, lambda x, y, z: x * y + z)
            yield f"rcp_{mode}", [t], t, rounded(t, mode, lambda x: 1 / x)
            yield f"sqrt_{mode}", [t], t, rooted(rounded(t, mode, root))
        for name, source, t in conversions:
            yield f"{name}_{mode}", [source], t, rounded(t, mode, operator.pos)
    for t in (F32, F64):
        yield "fma", [t] * 3, t, rounded(t, "rn", lambda x, y, z: x * y + z)
        yield "remainder", [t, t], t, math.remainder
    yield "int2double_rn", [I32], F64, float
    yield "uint2double_rn", [U32], F64, float
    yield "fast_dividef", [F32, F32], F32, operator.truediv
    yield "rsqrt_rn", [F32], F32, rooted(rounded(F32, "rn", lambda x: root(1 / x)))
    yield "rcp64h", [F64], F64, lambda x: upper_word(1 / upper_word(x))


GROUPS = [integer_cases, float_cases, to_integer_cases, finite_cases]
FAST = ["cos", "exp", "exp10", "log", "log10", "log2", "pow", "sin", "tan", "tanh"]


@pytest.mark.parametrize("group", GROUPS)
def test_results_are_exact(group, subtests):
    cases, finite = list(group()), group is finite_cases
    calls = [
        Call(name, tuple(operand(t, seed, finite) for seed, t in enumerate(types)), result)
        for name, types, result, _ in cases
    ]
    for call, actual, (*_, reference) in zip(calls, evaluate(calls), cases):
        with subtests.test(f"{call.name} of {call.arguments[0].dtype}"), np.errstate(all="ignore"):
            expected = [reference(*x) for x in zip(*(a.tolist() for a in call.arguments))]
            if call.result not in (F32, F64):
                expected = np.array([unsigned(int(x), 64) for x in expected], U64).astype(
                    call.result
                )
            assert_identical(actual, expected)


def test_fast_forms_are_the_ordinary_functions():
    x = np.linspace(0.1, 9, N, dtype=F32)
    names = [(name, form) for name in FAST for form in (name, f"fast_{name}f")]
    results = evaluate([Call(form, (x, x) if name == "pow" else (x,), F32) for name, form in names])
    assert_identical(np.stack(results[1::2]), results[::2])


def test_every_function_of_triton_has_a_test():
    tested = {case[0] for group in GROUPS for case in group()}
    tested |= {*FUNCTIONS, *(f"fast_{name}f" for name in FAST)}
    assert tested == {name for name, _ in inspect.getmembers(libdevice, inspect.isfunction)}


@triton.jit
def cuda_kernel(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, cuda_libdevice.popc(tl.load(x + i)))
    tl.store(out + 4, cuda_libdevice.clz(tl.load(x + 1)))


def test_cudas_own_module_works_on_blocks_and_scalars():
    out = np.zeros(5, I32)
    cuda_kernel[(1,)](from_numpy(np.array([0, 5, 255, -1], I32)), from_numpy(out))
    assert out.tolist() == [0, 2, 8, 32, 29]
