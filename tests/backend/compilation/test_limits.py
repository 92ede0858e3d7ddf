"""Kernels that are too large."""

import numpy as np
import pytest
import triton
import triton.language as tl

from triton_riscv import CompileError, from_numpy


@triton.jit
def nested(x, OUTER: tl.constexpr, INNER: tl.constexpr):
    for _ in tl.static_range(OUTER):
        for _ in range(2):
            for _ in tl.static_range(2 * INNER, 0, step=-2):
                tl.store(x, tl.load(x) + 1)


@pytest.mark.parametrize(("outer", "inner", "line"), [(10**9, 1, 2), (1000, 1000, 4)])
def test_a_static_range_past_the_limit_is_refused_before_it_is_unrolled(outer, inner, line):
    place = rf"test_limits\.py:{nested.starting_line_number + line}"
    with pytest.raises(CompileError, match=rf"{place}: .* {outer * inner:,} times.* 100,000 op"):
        nested[(1,)](from_numpy(np.zeros(1, np.int32)), outer, inner)


def test_autotune_skips_a_configuration_past_the_limit():
    x = from_numpy(np.zeros(1, np.int32))
    configs = [triton.Config({"OUTER": count}) for count in (10**6, 3)]
    triton.autotune(configs, key=[], reset_to_zero=["x"])(nested)[(1,)](x, INNER=5)
    assert x.data[0] == 30
