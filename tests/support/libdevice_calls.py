"""Runs libdevice functions over NumPy arrays, many in one kernel so that few are compiled."""

from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice

from triton_riscv import from_numpy

BLOCK = 256
CALLS_PER_KERNEL = 16


class Call(NamedTuple):
    name: str
    arguments: tuple
    result: str


@triton.jit
def calls_kernel(inputs, outputs, n, NAMES: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for k in tl.static_range(len(NAMES)):
        arguments = [tl.load(pointer + i, mask=i < n) for pointer in inputs[k]]
        tl.store(outputs[k] + i, getattr(libdevice, NAMES[k])(*arguments), mask=i < n)


def evaluate(calls):
    """The result of each call. All arguments have one length."""
    n = len(calls[0].arguments[0])
    results = [np.full(n, 77, call.result) for call in calls]
    for start in range(0, len(calls), CALLS_PER_KERNEL):
        batch = slice(start, start + CALLS_PER_KERNEL)
        inputs = tuple(tuple(map(from_numpy, call.arguments)) for call in calls[batch])
        outputs = tuple(map(from_numpy, results[batch]))
        names = tuple(call.name for call in calls[batch])
        calls_kernel[(triton.cdiv(n, BLOCK),)](inputs, outputs, n, names, BLOCK)
    return results


def assert_identical(actual, expected):
    """Equal, in the sign of zero too; any NaN matches any other."""
    expected = np.asarray(expected, actual.dtype)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )
