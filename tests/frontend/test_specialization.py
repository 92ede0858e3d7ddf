"""What launches ask of the library gives the answers that Triton's own gives."""

import enum
import itertools
from collections import namedtuple

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.backends.compiler import BaseBackend
from triton.tools.tensor_descriptor import TensorDescriptor

from triton_riscv import from_numpy
from triton_riscv.frontend import libtriton


class ByRange(BaseBackend):
    supports_native_tensor_specialization = False

    @staticmethod
    def get_tensor_specialization(tensor, **options):
        return f"{tensor.dtype} {options}"


@triton.jit
def function():
    pass


def answer(function, *arguments):
    try:
        return repr(function(*arguments))
    except (TypeError, OverflowError, RuntimeError) as error:
        return repr(error)


def test_arguments(wheel):
    matrix = torch.zeros(16, 16)
    arguments = [
        *(0, 1, 16, -16, 17, 2**31 - 1, 2**31, -(2**31) - 1, 2**63, 2**64, -(2**63) - 1),
        *(True, 1.0, np.float64(2), enum.IntEnum("Size", {"BIG": 32}).BIG),
        *(None, tl.constexpr(3), function),
        *(matrix, matrix[0, 1:], matrix.bool(), triton.reinterpret(matrix, tl.uint32)),
        *(from_numpy(np.zeros(4, np.uint16), tl.bfloat16), triton.MockTensor(torch.float16)),
        TensorDescriptor.from_tensor(matrix, [8, 16]),
        *((), (1, 2, (matrix, None)), namedtuple("Pair", "a b")(1, 16)),
        *("text", [1], np.int32(3), np.zeros(1), tl.float32),
    ]
    for backend, argument, *flags in itertools.product(
        (BaseBackend, ByRange), arguments, *[(False, True)] * 3
    ):
        ours, theirs = (
            answer(library.native_specialize_impl, backend, argument, *flags)
            for library in (libtriton, wheel)
        )
        assert ours == theirs, (backend, argument, flags)


@pytest.mark.parametrize("value", [None, "", "0", "1", "ON", "y", "Yes", "true", " 1", "é"])
def test_variables(wheel, monkeypatch, value):
    if value is not None:
        monkeypatch.setenv("SOME_KNOB", value)
    assert libtriton.getenv("SOME_KNOB", "unset") == wheel.getenv("SOME_KNOB", "unset")
    assert libtriton.getenv_bool("SOME_KNOB", None) is wheel.getenv_bool("SOME_KNOB", None)


def test_scale_factors(wheel):
    def factor(ir, k, scales, name, packs_k, other_scales):
        formats = ir.ScaleDotElemTypeTY
        left = [16, k], scales and [16, scales], formats[name], packs_k
        right = [64, 16], other_scales and [16, other_scales], formats.E4M3, True
        return answer(ir.deduce_scale_factor, *left, *right)

    for case in itertools.product(
        (32, 64), (None, 1, 2, 4), ("E4M3", "E2M1"), (True, False), (None, 2, 4)
    ):
        assert factor(libtriton.ir, *case) == factor(wheel.ir, *case), case
