"""What the backend fuses or transforms, on values that are huge, tiny or not finite."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support.models import strictly

pytestmark = pytest.mark.kernel


@torch.no_grad()
@pytest.mark.parametrize("side", [12, 24])  # each has its own tile
def test_a_bad_pixel_reaches_only_the_windows_that_hold_it(side):
    model = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16)).eval()
    model[1].running_mean.normal_()
    model[1].weight.normal_()
    compiled, image = strictly(model), torch.randn(1, 16, side, side)
    for pixel in torch.nan, torch.inf, -1e9, -9999:
        image[0, 3, 10, 10] = pixel
        torch.testing.assert_close(
            compiled(image), model(image), atol=1e-3, rtol=1e-3, equal_nan=True
        )
    with torch.profiler.profile() as profile:
        compiled(image)
    assert "triton_riscv::winograd_convolution" in {event.name for event in profile.events()}


class Scaled(nn.Module):
    def __init__(self, size, factor):
        super().__init__()
        self.weight = nn.Parameter((torch.rand(4, 3, 2, 2) + 1) * size)
        self.bias = nn.Parameter(torch.rand(4) * size)
        self.factor = nn.Parameter(torch.full((4, 1, 1), factor))

    def forward(self, x):
        return F.conv2d(x, self.weight, self.bias) * self.factor


@torch.no_grad()
def test_a_factor_is_not_multiplied_into_the_weights():
    for dtype, pixels, weights, factor in (
        (torch.float16, 1e4, 1e-4, 1e-4),
        (torch.float32, 1e20, 1e-25, 1e-25),
        (torch.float32, 1, 1, torch.inf),
    ):
        model, x = Scaled(weights, factor).to(dtype), (torch.randn(1, 3, 5, 5) * pixels).to(dtype)
        expected = model(x)
        largest = expected.nan_to_num(0, 0, 0).abs().max().item()
        torch.testing.assert_close(strictly(model)(x), expected, rtol=0, atol=3e-3 * largest)


@torch.no_grad()
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_vectors_after_a_product_apply_in_their_order(dtype):
    def chains(a, b, u, v):
        return (a @ b - u) * v * u + v - u, (a @ b.flip(0) * u + v) * v, v - a @ (b * 2) * u

    def overflowing(a, b, large):
        return a @ b + large + large

    a, b, u, v = (torch.randn(shape).to(dtype) for shape in ((5, 8), (8, 6), (6,), (6,)))
    inputs = a, b, u, v
    torch.testing.assert_close(strictly(chains)(*inputs), chains(*inputs), rtol=1e-2, atol=2e-2)
    inputs = torch.ones_like(a), torch.full_like(b, -7000), torch.full_like(u, 40000)
    torch.testing.assert_close(strictly(overflowing)(*inputs), overflowing(*inputs))


def test_the_maximum_of_a_window_of_minus_infinity_is_not_in_the_padding():
    def pools(x):
        return [
            F.max_pool2d(x, 2, 1, 1, return_indices=True),
            F.max_pool2d(x, 3, 1, 1, dilation=2, return_indices=True),
            F.max_pool2d(x, 12, 4, 6, return_indices=True),
            F.max_pool3d(x[None], 3, 2, 1, return_indices=True),
            F.fractional_max_pool2d(x[None], 2, (3, 4), None, True, torch.full((1, 3, 2), 0.3)),
        ]

    x = torch.full((3, 7, 8), -torch.inf)
    x[1, 4, 5] = 1
    torch.testing.assert_close(strictly(pools)(x), pools(x))
