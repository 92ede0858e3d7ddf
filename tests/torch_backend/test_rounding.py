"""What Inductor would simplify, though it changes the values."""

import pytest
import torch

from support.models import strictly

pytestmark = pytest.mark.kernel


def test_a_conversion_to_a_half_rounds_and_a_product_with_zero_keeps_nan():
    def function(x):
        written = torch.empty_like(x, dtype=torch.float16).copy_(x)
        return x.half().float(), x.bfloat16().double(), written.float(), x * 0

    x = torch.tensor([1 / 3, 70000, 1e-9, float("nan"), float("inf")])
    torch.testing.assert_close(strictly(function)(x), function(x), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_variance_of_rows_with_a_large_mean(dynamic):
    def function(x):
        return *torch.var_mean(x, 1), x[0].var()

    x = torch.tensor([2.0**70, 1e4, float("inf"), 0])[:, None].repeat(1, 1500)
    x[1, ::2], x[3, 7] = 1e4 + 1, 1e30
    expected = x.var(1), x.mean(1), x[0].var()
    torch.testing.assert_close(strictly(function, dynamic=dynamic)(x), expected, equal_nan=True)


def test_padding_hides_a_value_that_the_same_kernel_stores():
    def function(x):
        shares = x.softmax(0)
        return shares, torch.nn.functional.pad(shares, (1, -1), value=7)

    assert [each.item() for each in strictly(function)(torch.ones(1))] == [1, 7]
