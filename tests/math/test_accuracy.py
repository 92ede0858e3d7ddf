"""The inexact functions stay within their bounds, and are right at the ends of their domains."""

import itertools
from math import inf, nan

import numpy as np
import pytest

from support.libdevice_calls import Call, assert_identical, evaluate
from support.real_functions import FUNCTIONS, errors_against_exact, sample, ulp_errors

pytestmark = pytest.mark.kernel

DTYPES = ["float32", "float64"]
SAMPLES = 160
EDGES = [0.0, -0.0, inf, -inf, nan]


def results(dtype):
    """For each function, its arguments and results: the samples, then the edges."""

    def with_edges(column):
        return np.append(
            column, np.array(EDGES if column.dtype == dtype else [1] * 5, column.dtype)
        )

    calls = [
        Call(name, tuple(map(with_edges, sample(function, dtype, SAMPLES))), dtype)
        for name, function in FUNCTIONS.items()
    ]
    return {call.name: (call.arguments, actual) for call, actual in zip(calls, evaluate(calls))}


@pytest.mark.parametrize("dtype", DTYPES)
def test_errors_are_within_their_bounds(dtype, subtests):
    for name, (arguments, actual) in results(dtype).items():
        with subtests.test(name):
            function = FUNCTIONS[name]
            errors = errors_against_exact(
                function, [a[:SAMPLES] for a in arguments], actual[:SAMPLES]
            )
            worst = errors.argmax()
            assert errors[worst] <= function.bounds[DTYPES.index(dtype)], [
                a[worst] for a in arguments
            ]
            assert np.isnan(actual[-1])
            if function.edges:
                assert_identical(actual[SAMPLES:-1], function.edges)


def test_exponentials_underflow_gradually_and_overflow_no_sooner_than_due():
    for dtype in DTYPES:
        info = np.finfo(dtype)
        lowest = info.minexp - info.nmant
        powers = np.r_[
            lowest - 3 : info.minexp + 2 : 0.37, info.maxexp - 60 : info.maxexp + 2 : 0.13
        ]
        calls = [Call("exp2", (powers.astype(dtype),), dtype)]
        calls += [
            Call(name, ((powers * np.log(2)).astype(dtype),), dtype)
            for name in ("exp", "expm1", "sinh", "cosh")
        ]
        for call, actual in zip(calls, evaluate(calls)):
            function = FUNCTIONS[call.name]
            errors = errors_against_exact(function, call.arguments, actual)
            assert errors.max() <= function.bounds[DTYPES.index(dtype)], call.name


def test_powers_of_two_are_exact_both_ways():
    exponents = np.arange(-149, 128, dtype=np.float32)
    powers = np.exp2(exponents.astype(float)).astype(np.float32)
    up, down = evaluate([Call("exp2", (exponents,), "float32"), Call("log2", (powers,), "float32")])
    assert_identical(up, powers)
    assert_identical(down, exponents)


@pytest.mark.parametrize("dtype", DTYPES)
def test_angles_next_to_multiples_of_a_right_angle(dtype):
    x = (np.geomspace(1, 4e5, 300).round() * (np.pi / 2)).astype(dtype)
    calls = [Call(name, (x,), dtype) for name in ("sin", "cos")]
    for call, actual in zip(calls, evaluate(calls)):
        assert errors_against_exact(FUNCTIONS[call.name], (x,), actual).max() <= 2


@pytest.mark.parametrize("dtype", DTYPES)
def test_pow_follows_c_for_signs_and_special_values(dtype):
    sizes = [0.0, 0.5, 1, 2, 3, 2.5, 7, 10, 2**24 - 1, 2**30, 1e-40, inf, nan]
    pairs = itertools.product(sizes + [-size for size in sizes], repeat=2)
    x, y = np.array(list(pairs), dtype).T.copy()
    whole = np.resize(np.arange(-11, 12, dtype=np.int32), len(x))
    calls = [Call("pow", (x, y), dtype), Call("pow", (x, whole), dtype)]
    for call, actual in zip(calls, evaluate(calls)):
        with np.errstate(all="ignore"):
            expected = np.float_power(x.astype(float), call.arguments[1].astype(float))
        assert ulp_errors(actual, expected).max() <= (0.51 if dtype == "float32" else 1)
        assert ((np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)).all()


def test_erfinv_of_the_least_subnormal_numbers():
    x = np.arange(1, 200) * 2.0**-1074
    [actual] = evaluate([Call("erfinv", (x,), "float64")])
    assert ulp_errors(actual, x * (np.sqrt(np.pi) / 2)).max() <= 1
