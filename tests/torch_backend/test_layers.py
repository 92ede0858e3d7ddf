"""torch's layers and functions, compiled strictly, against eager torch.

Each case holds several, since most of a test's time goes to starting a compilation.
"""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from support.models import matches_eager, strictly

pytestmark = [pytest.mark.kernel, pytest.mark.slow]
both_ways = pytest.mark.parametrize("backward", [False, True], ids=["inference", "training"])


class Each(nn.ModuleList):
    def forward(self, x):
        return [layer(x) for layer in self]


def leaf(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


CONVOLUTIONS = {
    "1d": lambda: [
        nn.Conv1d(6, 4, 4, padding="same"),
        nn.utils.parametrizations.weight_norm(nn.Conv1d(6, 6, 3, 2, 1, groups=6)),
        nn.ConvTranspose1d(6, 4, 4, 3, 1, output_padding=2, groups=2),
    ],
    "2d": lambda: [
        nn.Conv2d(6, 12, (2, 3), (2, 1), (1, 2), groups=6, padding_mode="reflect"),
        nn.Sequential(nn.Conv2d(6, 16, 1), nn.Conv2d(16, 17, 3, padding=1), nn.ReLU6()),
        nn.ConvTranspose2d(6, 5, 3, 2, 1, output_padding=1, dilation=2),
    ],
    "3d": lambda: [
        nn.Conv3d(6, 4, (2, 3, 3), (2, 1, 2), 1, groups=2),
        nn.ConvTranspose3d(6, 4, (3, 2, 2), 2, (1, 0, 1), (1, 0, 1), groups=2),
    ],
}


@both_ways
@pytest.mark.parametrize("axes", CONVOLUTIONS)
def test_convolutions(axes, backward):
    x = leaf(2, 6, *(5, 8, 11)[-int(axes[0]) :])
    matches_eager(Each(CONVOLUTIONS[axes]()), x, backward=backward)


def test_pools():
    def pools(x):
        return (
            *(F.adaptive_avg_pool2d(x, size) for size in ((2, 4), (4, 5))),
            *(F.adaptive_max_pool2d(x, size) for size in ((2, 4), (4, 5))),
            *(F.adaptive_avg_pool3d(x, (2, 5, 2)), F.adaptive_max_pool3d(x, (2, 5, 2))),
            *(F.max_pool2d(x, 9, 1, 4), F.max_pool3d(x, 2), F.avg_pool2d(x, 3, 2, 1)),
        )

    matches_eager(pools, leaf(2, 3, 12, 15), backward=True)


def test_wide_average_pools():
    def pools(x):
        return (
            *(F.avg_pool2d(x, 7, 1), torch.ops.aten.avg_pool2d(x, [2])),
            F.avg_pool2d(x, (6, 7), (1, 2), 3, ceil_mode=True),
            F.avg_pool2d(x, 6, (4, 1), 2, ceil_mode=True, count_include_pad=False),
            F.avg_pool3d(x, (3, 6, 8), 1, 1, divisor_override=5),
        )

    matches_eager(pools, leaf(2, 3, 12, 16), backward=True)


def test_resizing_with_antialiasing():
    def resized(x):
        ways = {"size": (5, 19)}, {"scale_factor": 0.4}, {"size": (1, 6), "align_corners": True}
        modes = "bilinear", "bicubic"
        return [F.interpolate(x, mode=m, antialias=True, **way) for m in modes for way in ways]

    matches_eager(resized, leaf(2, 3, 12, 15), backward=True)


def test_padding_with_the_edge():
    def padded(x):
        return [F.pad(x, pad, "replicate") for pad in ((2, 1, -1, 3), (1, 0, 0, 2, 1, 1))]

    matches_eager(padded, leaf(2, 3, 4, 5), backward=True)


def test_tensors_with_no_dimensions_in_training():
    def scalars(x, y):
        return x.logsumexp(0), y.logsumexp(0), x.sgn()

    matches_eager(scalars, leaf(), leaf(), backward=True)


def test_distances():
    def distances(a, b):
        return [torch.cdist(a, b, p) for p in (0.5, 1, 2, 3, float("inf"))]

    matches_eager(distances, leaf(2, 5, 4), leaf(1, 7, 4), backward=True)


@both_ways
def test_products(backward):
    def products(a, b, v):
        return (
            *(a @ b, a[0] @ v, v @ b, v @ v, a[:, :1] @ b, torch.einsum("bij,bkj->ik", a, a)),
            torch.addmm(b[0, :1], a[0], b[0], beta=0.5, alpha=2).relu(),
            torch.addbmm(b[0, :1], a, b) + (a[0, :, :0] @ b[0, :0]),
            F.bilinear(a[0], a[1], b.mT[0, :, None] * v[:, None]),
            (a * 9).int() @ (b * 9).int(),
        )

    matches_eager(products, leaf(2, 70, 9), leaf(2, 9, 5), leaf(9), backward=backward)


@both_ways
@pytest.mark.parametrize(
    ("dtype", "tol"), [(torch.float32, 1e-4), (torch.float16, 4e-3), (torch.bfloat16, 3e-2)]
)
def test_attention(dtype, tol, backward):
    def attention(q, k, v, bias):
        attend = F.scaled_dot_product_attention
        return (
            attend(q, k, v, bias.detach() > -1, enable_gqa=True, scale=0.5),
            attend(q[:, :2], k, v, is_causal=True),
            attend(q[0, :2], k[0], v[0, ..., :5], bias),
        )

    shapes = (2, 4, 5, 8), (2, 2, 70, 8), (2, 2, 70, 8), (5, 70)
    inputs = [leaf(*shape, dtype=dtype) for shape in shapes]
    matches_eager(attention, *inputs, tol=tol, backward=backward)


def test_long_attention_with_heads_side_by_side():
    def attention(x):
        return F.scaled_dot_product_attention(*x.permute(2, 0, 3, 1, 4))

    matches_eager(attention, torch.randn(1, 1030, 3, 2, 8))


def test_flex_attention():
    slopes = torch.rand(2)
    causal = create_block_mask(lambda b, h, row, key: row >= key, None, None, 20, 20, "cpu")

    def attention(q, k, v):
        return flex_attention(
            q, k, v, lambda s, b, h, row, key: s + slopes[h] * (key - row), causal
        )

    matches_eager(attention, *torch.randn(3, 1, 2, 20, 16))


@both_ways
def test_torchs_own_transformer_layers(backward):
    class Layers(nn.Module):
        def __init__(self):
            super().__init__()
            self.attend = nn.MultiheadAttention(16, 2, batch_first=True)
            self.post = nn.TransformerEncoderLayer(16, 2, 24, 0.0, batch_first=True)
            self.pre = nn.TransformerEncoderLayer(16, 2, 24, 0.0, "gelu", 1e-3, True, True)
            for weight in self.parameters():
                nn.init.normal_(weight, std=0.3)

        def forward(self, x, later, padding):
            return (
                *self.attend(x, x, x, padding),
                self.post(x, src_key_padding_mask=padding),
                self.pre(x, later),
            )

    later, padding = torch.ones(7, 7).triu(1) > 0, torch.arange(7) > torch.tensor([[4], [9]])
    matches_eager(Layers().train(backward), leaf(2, 7, 16), later, padding, backward=backward)


@both_ways
def test_recurrent_layers(backward):
    model = Each([nn.LSTM(6, 5, bidirectional=True), nn.GRU(6, 4)])
    matches_eager(model, leaf(3, 2, 6), backward=backward)


@pytest.mark.parametrize(("dtype", "tol"), [(torch.float16, 1e-2), (torch.bfloat16, 5e-2)])
def test_training_in_halves(dtype, tol):
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.GELU(), nn.LayerNorm(6), nn.Linear(6, 5))
    matches_eager(model.to(dtype), leaf(2, 3, 8, 8, dtype=dtype), tol=tol, backward=True)


def test_autocast():
    model = nn.Sequential(nn.Conv1d(3, 8, 3), nn.ReLU(), nn.Linear(6, 5))
    with torch.autocast("cpu", torch.bfloat16):
        matches_eager(model, torch.randn(2, 3, 8), tol=2e-2)


@both_ways
def test_one_graph_serves_every_size(backward):
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Conv2d(3, 16, 3, 2, 1), nn.Conv2d(16, 16, 3, padding=1)

        def forward(self, x):
            tokens = self.second(self.first(x)).flatten(2).mT.unflatten(2, (2, 8)).transpose(1, 2)
            return F.scaled_dot_product_attention(*[tokens.contiguous()] * 3, is_causal=True)

    model = Model()
    matches_eager(model, leaf(2, 3, 9, 11), backward=backward, dynamic=True)
    with torch.compiler.set_stance("fail_on_recompile"):
        matches_eager(model, leaf(5, 3, 14, 30), backward=backward, dynamic=True)


@torch.no_grad()
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_a_result_has_the_strides_that_eager_torch_gives_it(layout):
    model, x = nn.Conv2d(3, 4, 3), torch.randn(2, 3, 6, 7).to(memory_format=layout)
    assert strictly(model)(x).stride() == model(x).stride()


def test_an_empty_batch():
    model = nn.Sequential(nn.Conv1d(3, 8, 3), nn.Linear(6, 5))
    matches_eager(model, leaf(0, 3, 8), backward=True)


def test_branches():
    weights = torch.randn(6, 6)

    def branches(x):
        return torch.cond(x.sum() > 0, lambda x: F.gelu(x @ weights), lambda x: x @ x, (x,))

    for sign in 1, -1:
        matches_eager(branches, sign * torch.rand(6, 6))


def test_a_loop_whose_result_starts_inside_a_buffer():
    def loop(x):
        def turn(done, x):
            return done + 1, torch.cat([x, 2 * x + 1])[4:]

        return torch.while_loop(lambda done, _: done < 3, turn, (torch.tensor(0), x))[1][1:] * 2

    matches_eager(loop, torch.randn(4, 6))


def test_choosing_among_words():
    def choose(logits):
        return *logits.topk(5), logits.argmax(1), logits.softmax(1).cumsum(1)

    matches_eager(choose, torch.randn(2, 50_000))


def test_complex_numbers_and_complex_weights():
    class Rotating(nn.Module):
        def __init__(self):
            super().__init__()
            self.turns = nn.Buffer(torch.randn(20, 3, dtype=torch.complex64))

        def forward(self, x, y):
            z = torch.view_as_complex(x) * self.turns[: x.shape[0]] + torch.polar(y.abs(), y)
            others = z / (z + 2j), z.exp() - 2 * z, z.T @ z.conj(), y / z, torch.cat([z, y]).sum(0)
            return z.abs(), z.angle(), *map(torch.view_as_real, others)

    model = Rotating()
    for rows in 4, 7:
        matches_eager(model, torch.randn(rows, 3, 2), torch.randn(rows, 3))


def test_fourier_transforms():
    def transforms(x, window):
        spectrum = torch.stft(x.flatten(), 16, 4, window=window, return_complex=True)
        planes = torch.fft.rfft2(x[:, :5], norm="ortho") * (1 + 2j)
        return (
            *(spectrum.abs(), torch.istft(spectrum / 2, 16, 4, window=window)),
            *(torch.fft.irfft2(planes, (8, 5)), torch.fft.fft2(x).real, torch.fft.ifft(x).imag),
        )

    matches_eager(transforms, torch.randn(8, 6), torch.hann_window(16))
