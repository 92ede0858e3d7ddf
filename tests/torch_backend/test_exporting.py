"""Exported models as launches on buffers."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support.lowered import Runner, dtype_of, lower
from support.models import MODELS
from triton_riscv import CompileError
from triton_riscv.model_ir.ir import View

pytestmark = pytest.mark.kernel


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_the_launches_serve_every_size(name):
    build, sample, free = MODELS[name]
    model, run = build().eval(), Runner()
    (program,) = lower([torch.export.export(model, (sample(7),), dynamic_shapes=(free,))])
    assert [greatest for _, greatest in program.ranges.values()] == [64]
    for size in 7, 64, 1:
        x = sample(size)
        torch.testing.assert_close(run(program, x), [model(x)], rtol=1e-4, atol=1e-4)


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.mix, self.head = nn.Embedding(90, 32), nn.Linear(32, 32), nn.Linear(32, 90)
        self.head.weight = self.words.weight
        self.register_buffer("cache", torch.zeros(1, 2, 20, 16))

    def heads(self, ids):
        return self.mix(self.words(ids)).unflatten(-1, (2, 16)).transpose(1, 2)

    def forward(self, ids, positions):
        x = self.heads(ids)
        self.cache.index_copy_(2, positions, x)
        mixed = torch.ops.triton_riscv.cached_attention(x, self.cache, self.cache, positions, 0.25)
        return self.head(mixed.transpose(1, 2).flatten(2))

    def uncached(self, ids):
        mixed = F.scaled_dot_product_attention(*[self.heads(ids)] * 3, is_causal=True)
        return self.head(mixed.transpose(1, 2).flatten(2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weights", "error", "stored"),
    [
        ("f32", 1e-6, [torch.float32] * 2),
        ("f16", 1e-3, [torch.float16] * 2),
        ("int8", 1e-2, [torch.int8] * 2),
        ("int4", 1e-1, [torch.int8, torch.uint8]),
    ],
)
def test_prefill_and_decode_share_their_weights_and_cache(weights, error, stored):
    model, ids, at = Cached().eval(), torch.randint(90, (1, 7)), torch.arange(7)
    n = torch.export.Dim("n", max=20)
    prompt = ids[:, :6].clone(), at[:6].clone()
    token = ids[:, 6:].clone(), at[6:].clone()
    exported = [
        torch.export.export(model, prompt, dynamic_shapes=({1: n}, {0: n})),
        torch.export.export(model, token),
    ]
    prefill, decode = lower(exported, weights)
    run = Runner()
    logits = torch.cat([*run(prefill, *prompt), *run(decode, *token)], 1)
    expected = model.uncached(ids)
    assert (logits - expected).norm() < error * expected.norm()
    assert [buffer.kind for buffer in run.kept].count("state") == 1
    matrices = [dtype_of(b) for b in run.kept if b.kind == "constant" and b.elements >= 32 * 32]
    assert matrices == stored  # each once, though one is also the embedding


def test_a_narrow_matrix_keeps_eight_bits():
    model = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 32), nn.Linear(32, 96))
    (program,) = lower([torch.export.export(model, (torch.ones(1, 64),))], "int4")
    views = [v for each in program.launches for v in each.arguments.values() if isinstance(v, View)]
    stored = [dtype_of(v.buffer) for v in views if v.buffer.kind == "constant"]
    assert [t for t in stored if not t.is_floating_point] == [torch.uint8, torch.int8, torch.int8]


def test_an_operation_without_a_kernel_is_named():
    class Inverse(nn.Module):
        def forward(self, x):
            return torch.linalg.inv_ex(x).inverse

    with pytest.raises(CompileError, match="linalg_inv_ex"):
        lower([torch.export.export(Inverse(), (torch.eye(3),))])


class Rotary(nn.Module):
    def forward(self, x, cos, sin):
        x = x.unflatten(1, (3, 64)).transpose(0, 1)
        return x * cos + torch.cat([-x[..., 32:], x[..., :32]], -1) * sin


def test_a_rotary_embedding_is_one_launch():
    def sample(rows):
        return torch.randn(rows, 192), torch.randn(rows, 64), torch.randn(rows, 64)

    free = [{0: torch.export.Dim("rows", max=64)}] * 3
    (program,) = lower([torch.export.export(Rotary(), sample(7), dynamic_shapes=free)])
    assert len(program.launches) == 1
    for inputs in map(sample, (7, 64, 1)):
        torch.testing.assert_close(Runner()(program, *inputs), [Rotary()(*inputs)])
