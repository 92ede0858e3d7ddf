"""Each shortcut of `triton_riscv.kernels` on values that are huge, tiny or not finite.

An error is judged against the magnitudes of a result's own terms, so that a large value elsewhere
excuses nothing.
"""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from support.quantised import dequantised
from triton_riscv import kernels

pytestmark = pytest.mark.kernel

NOT_FINITE = (np.nan, np.inf, -np.inf)


@pytest.fixture
def normal():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape, np.float32)


def assert_within(found, expected, allowed):
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    excess = np.abs(found[finite] - expected[finite]) - allowed[finite]
    assert (excess <= 0).all(), f"{(~(excess <= 0)).sum()} of {found.size} results are wrong"


def convolved(x, weights):
    """With a padding of 1, whose zeros are no terms."""
    _, height, width, _ = x.shape
    out = np.zeros((len(x), height + 2, width + 2, weights.shape[3]))
    with np.errstate(invalid="ignore"):
        for down, across in np.ndindex(3, 3):
            terms = x.astype(float) @ weights[2 - down, 2 - across].astype(float)
            out[:, down : down + height, across : across + width] += terms
    return out[:, 1:-1, 1:-1]


def check_winograd(x, weights, tile):
    found = kernels.winograd_convolution(x, kernels.pack_winograd(weights, tile), padding=1)
    assert_within(found, convolved(x, weights), 5e-4 * convolved(abs(x), abs(weights)))


@pytest.mark.parametrize("tile", [2, 4])
@pytest.mark.parametrize("value", [*NOT_FINITE, -1e9, -9999, 300, 1e30])
def test_winograd_keeps_a_pixel_or_a_tap_to_its_own_terms(normal, tile, value):
    x, weights = normal(2, 13, 11, 16), normal(3, 3, 16, 20)
    image, taps = x.copy(), weights.copy()
    image[0, 5, 6, 3] = image[1, 0, 10] = image[1, 8:, :3, 7] = value
    taps[0, 0, 2, 5] = taps[2, 1, :, 9] = value
    check_winograd(image, weights, tile)
    check_winograd(x, taps, tile)


@pytest.mark.parametrize("tile", [2, 4])
@pytest.mark.parametrize(("pixels", "taps"), [(1, 1), (1e-25, 1e15), (1e20, 1e-28), (1e-16, 1e-10)])
def test_winograd_over_a_wide_range(normal, tile, pixels, taps):
    x, weights = normal(1, 14, 14, 16) * pixels, normal(3, 3, 16, 16) * taps
    check_winograd(x * 30 ** normal(1, 14, 14, 1), weights, tile)
    check_winograd(x, weights * 30 ** normal(3, 3, 1, 16), tile)
    # One channel is large everywhere, and hides another's outlier from any common measure.
    x[..., 0] *= 1e8
    weights[:, :, 0, 1:] = 0
    x[0, 6, 6, 1] *= 1e7
    check_winograd(x, weights, tile)


@pytest.mark.parametrize("tile", [2, 4])
def test_winograd_gives_the_zeros_of_a_sparse_image(normal, tile):
    x, identity = normal(1, 9, 9, 16).clip(1) - 1, np.zeros((3, 3, 16, 16), np.float32)
    identity[1, 1] = np.eye(16)
    check_winograd(x, identity, tile)


def test_a_result_that_winograd_computes_again_gets_its_epilogue(normal):
    x, weights, residual = normal(1, 9, 9, 16), normal(3, 3, 16, 20), normal(1, 9, 9, 20)
    x[0, 4, 4, 0] = np.nan
    bias, scale, shift = normal(3, 20)
    found = kernels.winograd_convolution(
        x, kernels.pack_winograd(weights, 4), padding=1,
        bias=bias, scale=scale, shift=shift, residual=residual, activation="relu",
    )  # fmt: skip
    expected = np.maximum((convolved(x, weights) + bias) * scale + shift + residual, 0)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)


formats = pytest.mark.parametrize("bits", [16, 8, 4])
# One row, a few and many each have their own kernel.
row_counts = pytest.mark.parametrize("rows", [1, 3, 70])


def check_product(a, packed):
    """Against the weights as they were rounded. Rows of 8 bits lose a share of a group's peak."""
    weights, size = dequantised(packed), abs(a).astype(float)
    with np.errstate(invalid="ignore"):
        expected, allowed = a.astype(float) @ weights, 1e-3 * size @ abs(weights)
        if packed.offsets is not None:
            allowed += 1e-3 * size @ abs(weights).reshape(-1, 32, 70).max(1).repeat(32, 0)
        if packed.offsets is not None and len(a) <= 4:
            allowed += size.reshape(len(a), -1, 32).max(2).repeat(32, 1) @ abs(weights) / 254
    assert_within(kernels.matmul(a, packed), expected, allowed + 1e-44)


@formats
@row_counts
def test_activations_and_weights_of_any_size(normal, bits, rows):
    sizes = (1, 1), (1e5, 1), (1, 1e5), (1e-9, 1e9), (1e9, 1e-9), (1e37, 1e-30), (1e-39, 1e37)
    for activations, weights in sizes:
        check_product(
            normal(rows, 96) * activations, kernels.quantise(normal(96, 70) * weights, bits)
        )


@formats
@row_counts
@pytest.mark.parametrize("value", [*NOT_FINITE, 1e5, -1e30, 1e-20])
def test_an_odd_activation_harms_no_other(normal, bits, rows, value):
    a, weights = normal(rows, 96), normal(96, 70)
    a[-1, 40] = value
    if np.isfinite(value):
        weights[32:64, :9] = 0  # these columns must not feel it
        weights[:, 9] = np.arange(96) == 40  # and this one nothing else
    check_product(a, kernels.quantise(weights, bits))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("bits", "error"), [(16, 5e-4), (8, 4e-3), (4, 0.12)])
def test_each_column_is_quantised_at_its_own_size(normal, bits, error):
    weights = normal(96, 70) * np.float32([0, *np.logspace(-39, 37, 69)])
    weights[:32, 40] *= 1e-39
    weights[32:64, 41], weights[64:, 42] = 0, weights[64, 42]
    found = dequantised(kernels.quantise(weights, bits))
    assert (abs(found - weights) <= error * abs(weights).max(0).astype(float)).all()


def test_four_bits_keep_a_small_group_beside_a_large_one(normal):
    weights = normal(64, 3)
    weights[:32] *= 1e-7
    found = dequantised(kernels.quantise(weights, 4))
    np.testing.assert_allclose(found[:32], weights[:32], atol=3e-8)


@row_counts
def test_sixteen_bits_keep_weights_that_are_not_finite(normal, rows):
    weights = normal(96, 70) * 1e6
    weights[5, :3] = NOT_FINITE
    check_product(normal(rows, 96), kernels.quantise(weights, 16))


@formats
@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        (torch.float16, 1e-7),
        (torch.bfloat16, 1e20),
        pytest.param(torch.float64, 1e200, marks=pytest.mark.slow),
    ],
)
def test_activations_of_other_types(normal, bits, rows, dtype, size):
    is_half = dtype == torch.float16
    a = (torch.from_numpy(normal(2, rows, 96)).double() * (1e3 if is_half else size)).to(dtype)
    packed = kernels.quantise(normal(96, 70) * (size if is_half else 1e9), bits)
    expected = a.double() @ torch.from_numpy(dequantised(packed))
    found = kernels.matmul(a, packed).double()
    torch.testing.assert_close(found, expected, rtol=0, atol=0.02 * expected.abs().max())


def test_no_factor_is_rounded_to_the_narrower_type_of_the_other(normal):
    a, b = normal(5, 16) * 1e6, normal(16, 7).astype(np.float16)
    np.testing.assert_allclose(kernels.matmul(a, b), a @ b, atol=10)
    found = kernels.convolution(a[None, None], b[None, None])
    np.testing.assert_allclose(found[0, 0], a @ b, atol=10)


def test_queries_are_not_rounded_to_the_type_of_a_cache(normal):
    q, k, v = (torch.from_numpy(normal(1, 2, 5, 16)) for _ in range(3))
    q, k, v = q * 1e5, (k * 1e-5).half(), v.half()
    expected = F.scaled_dot_product_attention(q, k.float(), v.float())
    torch.testing.assert_close(kernels.attention(q, k, v), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("value", [*NOT_FINITE, -3e38, 3e38])
def test_attention_with_an_odd_value_in_its_mask(normal, value):
    q, k, v = (torch.from_numpy(normal(1, 1, tokens, 16)) for tokens in (5, 130, 130))
    mask = torch.zeros(1, 1, 5, 130)
    mask[0, 0, 0], mask[0, 0, 1, :64], mask[0, 0, 2, 64:], mask[0, 0, 3, 70] = [value] * 4
    expected = torch.ops.aten._safe_softmax(q @ k.mT / 4 + mask, -1) @ v
    found = kernels.attention(q, k, v, mask=mask)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True)
