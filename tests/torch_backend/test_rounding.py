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
