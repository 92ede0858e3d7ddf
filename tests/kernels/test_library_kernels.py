"""`triton_riscv.kernels`, called directly, against torch in float64."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from support.quantised import dequantised
from support.tensors import check, output
from triton_riscv import kernels

pytestmark = pytest.mark.kernel
slow = pytest.mark.slow

ACTIVATIONS = {
    None: lambda x: x,
    "relu": F.relu,
    "relu6": F.relu6,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
    "sigmoid": F.sigmoid,
}


def close(actual, expected, tol=1e-4):
    torch.testing.assert_close(torch.as_tensor(actual).double(), expected, rtol=tol, atol=tol)


@pytest.mark.parametrize(
    ("rows", "dtype", "activation", "tol"),
    [
        (70, torch.float32, "gelu", 1e-4),
        (1, torch.float16, "silu", 2e-3),
        pytest.param(3, torch.bfloat16, "relu6", 1e-2, marks=slow),
        pytest.param(5, torch.float64, "gelu_tanh", 1e-12, marks=slow),
        pytest.param(2, torch.float32, "sigmoid", 1e-4, marks=slow),
    ],
)
def test_a_batched_product_with_its_epilogue(rows, dtype, activation, tol):
    a, b = torch.randn(2, rows, 45).to(dtype), torch.randn(2, 75, 45).to(dtype).mT
    bias, residual = torch.randn(75).to(dtype), torch.randn(2, rows, 75).to(dtype)
    out = output(2, rows, 75, dtype=dtype)
    kernels.matmul(a, b, bias=bias, residual=residual, activation=activation, out=out)
    check(out, ACTIVATIONS[activation](a.double() @ b.double() + bias + residual), tol)


def test_each_group_of_rows_has_its_own_matrix():
    a, b, ends = torch.randn(90, 20), torch.randn(4, 20, 70), torch.tensor([3, 3, 80, 90])
    expected = torch.cat([part @ b[i] for i, part in enumerate(a.tensor_split(ends[:-1]))])
    close(kernels.grouped_matmul(a, kernels.pack(b.numpy()), ends), expected.double())


@pytest.mark.parametrize(("bits", "error"), [(8, 0.007), (4, 0.08)])
@pytest.mark.parametrize("rows", [1, 9])
def test_quantised_weights(bits, error, rows):
    # With four bits a few rows are rounded to 8, and these lose nothing by that.
    a = torch.randint(-127, 128, (rows, 96)).index_fill(1, torch.tensor([5, 40, 95]), 127).numpy()
    a, weights = (a / 64).astype(np.float32), torch.randn(96, 70).numpy()
    weights[:32, 3], weights[32:64, 3] = 0, 0.5  # groups without a range
    packed = kernels.quantise(weights, bits)
    assert bits == 8 or (packed.column_scales == 1).all()
    assert np.sqrt(np.mean((dequantised(packed) - weights) ** 2)) < error
    close(kernels.matmul(a, packed), torch.from_numpy(a @ dequantised(packed)), 2e-2)


def test_four_bits_survive_the_largest_sums_and_keep_a_nan():
    weights = np.ones((64, 2), np.float32) * np.float32([1, -1])
    weights[::32] *= -1
    a, packed = np.ones((2, 2, 64), np.float32), kernels.quantise(weights, 4)
    a[0, 1, :32], a[1, 0, 7], a[1, 1] = 0, np.nan, -3000
    np.testing.assert_allclose(kernels.matmul(a, packed), a @ weights, rtol=2e-3)


def planes(image):
    return image.permute(0, 3, 1, 2).double()


@pytest.mark.parametrize(
    ("inputs", "outputs", "size", "how"),
    [
        (3, 70, (5, 3), {"stride": 2, "padding": (2, 1)}),
        (6, 6, (3, 3), {"stride": (1, 2), "padding": 1, "groups": 6}),
        pytest.param(6, 9, (2, 3), {"dilation": (3, 2), "padding": 4, "groups": 3}, marks=slow),
        pytest.param(70, 70, (5, 5), {"padding": 2, "dilation": 2, "groups": 70}, marks=slow),
        pytest.param(4, 8, (1, 11), {"stride": 3, "groups": 4}, marks=slow),
        pytest.param(80, 5, (1, 1), {"stride": 2}, marks=slow),
    ],
)
def test_a_convolution_and_its_gradients(inputs, outputs, size, how):
    groups = how.get("groups", 1)
    x, weights = torch.randn(2, 8, 133, inputs), torch.randn(*size, inputs // groups, outputs)
    bias = torch.randn(outputs)
    leaves = [planes(x).requires_grad_(), weights.permute(3, 2, 0, 1).double().requires_grad_()]
    expected = F.conv2d(*leaves, bias.double(), **how)
    out = output(*expected.permute(0, 2, 3, 1).shape)
    kernels.convolution(x, weights, bias=bias, activation="relu", out=out, **how)
    check(out, expected.relu().permute(0, 2, 3, 1), 1e-4)

    after = torch.randn(out.shape)
    of_x, of_weights = torch.autograd.grad(expected, leaves, planes(after))
    swapped = weights.unflatten(3, (groups, -1)).permute(0, 1, 4, 3, 2).flatten(3).contiguous()
    close(planes(kernels.transposed_convolution(after, swapped, x.shape[1:3], **how)), of_x)
    found = kernels.convolution_weight_gradient(x, after, size, **how)
    close(found.permute(3, 2, 0, 1), of_weights, 1e-3)


@pytest.mark.parametrize(("tile", "padding"), [(4, (1, 1)), pytest.param(2, (0, 2), marks=slow)])
def test_winograd_on_an_odd_image(tile, padding):
    x, weights, bias = torch.randn(2, 7, 67, 20), torch.randn(3, 3, 20, 70), torch.randn(70)
    expected = F.conv2d(planes(x), weights.permute(3, 2, 0, 1).double(), bias.double(), 1, padding)
    residual = torch.randn(expected.permute(0, 2, 3, 1).shape)
    packed = kernels.pack_winograd(weights.numpy(), tile)
    out = kernels.winograd_convolution(
        x.numpy(), packed, padding=padding, bias=bias, residual=residual, activation="relu"
    )
    close(planes(torch.from_numpy(out)), (expected + planes(residual)).relu())


def attended(q, k, v, **how):
    return F.scaled_dot_product_attention(
        q.double(), k.double(), v.double(), **how, enable_gqa=True
    )


def test_causal_attention_with_shared_keys():
    q, k, v = torch.randn(2, 4, 70, 12), torch.randn(2, 2, 70, 12), torch.randn(2, 2, 70, 20)
    close(kernels.attention(q, k, v, causal=True), attended(q, k, v, is_causal=True))


@pytest.mark.parametrize("rows", [1, pytest.param(6, marks=slow)])
@pytest.mark.parametrize("kind", [torch.bool, pytest.param(torch.float32, marks=slow)])
def test_masked_attention_gives_zeros_where_nothing_is_seen(rows, kind):
    q, k, v = torch.randn(1, 6, rows, 16), torch.randn(1, 2, 130, 16), torch.randn(1, 2, 130, 16)
    mask = torch.rand(1, 6, rows, 130) < 0.5
    mask[0, 1, 0], mask[0, 2, 0, :64] = False, False
    if kind != torch.bool:
        mask = torch.where(mask, torch.randn(mask.shape), -torch.inf)
    expected = attended(q, k, v, attn_mask=mask if kind == torch.bool else mask.double())
    close(kernels.attention(q, k, v, mask=mask), expected)


@pytest.mark.parametrize(("rows", "window"), [(1, 0), pytest.param(5, 8, marks=slow)])
def test_a_cache_is_read_only_as_far_as_it_is_filled(rows, window):
    q, k, v = torch.randn(1, 6, rows, 16), torch.randn(1, 2, 16, 200).mT, torch.randn(1, 2, 200, 16)
    positions = torch.arange(70 - rows, 70)
    distance = positions[:, None] - torch.arange(200)
    expected = attended(q, k, v, attn_mask=(distance >= 0) & (distance < (window or 200)))
    k[:, :, 70:] = v[:, :, 70:] = torch.nan
    close(kernels.attention(q, k, v, positions=positions, window=window), expected)


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.matmul(ones(2, 3), ones(4, 5)), r"b has the shape \(4, 5\).*\(3, any\)"),
        (lambda: kernels.matmul(ones(2, 3), kernels.pack(ones(4, 5))), "b's values has the shape"),
        (lambda: kernels.matmul(ones(2, 3), ones(3, 5), bias=ones(4)), "bias has the shape"),
        (lambda: kernels.matmul(ones(2, 3), ones(3, 5), activation="elu"), "'elu' is not one of"),
        (lambda: kernels.matmul(ones(2, 3).astype(int), ones(3, 5)), "a must hold floats"),
        (lambda: kernels.quantise(ones(40, 2), 4), "that 32 divides"),
        (lambda: kernels.quantise(ones(32, 2) * np.nan, 4), "not finite"),
        (lambda: kernels.convolution(ones(1, 4, 4, 2).T, ones(1, 1, 1, 1)), "x must be contiguous"),
        (lambda: kernels.convolution(ones(1, 2, 2, 1), ones(3, 3, 1, 1)), "does not fit"),
        (lambda: kernels.convolution(ones(1, 2, 2, 1), ones(1, 1, 1, 1), stride=0), "stride is"),
        (lambda: kernels.attention(ones(1, 3, 2, 4), *[ones(1, 2, 2, 4)] * 2), "cannot share"),
    ],
)
def test_operands_that_do_not_fit_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
