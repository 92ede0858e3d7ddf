"""Tiny models with every kind of heavy layer, and a way to see arithmetic on the host."""

import copy

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_leaves

HOST_ARITHMETIC = ("mm", "matmul", "linear", "conv", "attention", "softmax", "norm", "pool")


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(90, 48), nn.LayerNorm(48)
        self.qkv, self.up, self.head = nn.Linear(48, 96), nn.Linear(48, 80), nn.Linear(80, 90)

    def forward(self, ids):
        x = self.words(ids)
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (8, 12)).transpose(1, 2).split([4, 2, 2], 1)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return self.head(F.gelu(self.up(x + mixed.transpose(1, 2).flatten(2))))


def vision():
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 5, 2, 2), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(16, 16, 3, padding=1, groups=16), nn.Conv2d(16, 24, 3, padding=2, dilation=2)),
        *(
            nn.Flatten(2),
            nn.Conv1d(24, 8, 3),
            nn.AdaptiveAvgPool1d(1),
            nn.Flatten(),
            nn.Linear(8, 5),
        ),
    )


MODELS = {
    "decoder": (Decoder, lambda n: torch.randint(90, (2, n)), {1: torch.export.Dim("n", max=64)}),
    "vision": (vision, lambda n: torch.randn(n, 3, 30, 26), {0: torch.export.Dim("n", max=64)}),
}


def on_the_host(action):
    with torch.profiler.profile() as profile:
        action()
    names = {event.name for event in profile.events() if event.name.startswith(("aten", "mkl"))}
    return {name for name in names if any(part in name for part in HOST_ARITHMETIC)}


def strictly(model, *, mode=None, **how):
    """With one graph and no operation on the host, or an error."""
    chosen = {"mode": mode} if mode else {"options": {"strict": True}}
    return torch.compile(model, backend="triton_riscv", fullgraph=True, **chosen, **how)


def _results(model, inputs, keywords, backward):
    with torch.set_grad_enabled(backward):
        results = [
            leaf for leaf in tree_leaves(model(*inputs, **keywords)) if torch.is_tensor(leaf)
        ]
    if not backward:
        return results
    smooth, generator = [r for r in results if r.requires_grad], torch.Generator().manual_seed(1)
    weights = [torch.randn(r.shape, generator=generator).to(r.dtype) for r in smooth]
    own = model.parameters() if isinstance(model, nn.Module) else ()
    leaves = [x for x in (*inputs, *own) if torch.is_tensor(x) and x.requires_grad]
    return [*results, *torch.autograd.grad(smooth, leaves, weights, materialize_grads=True)]


def matches_eager(model, *inputs, tol=1e-4, backward=False, dynamic=None, **keywords):
    """`tol` is a share of each result's largest finite element, or of 1 if that is more."""
    expected = _results(copy.deepcopy(model), inputs, keywords, backward)
    found = _results(strictly(model, dynamic=dynamic), inputs, keywords, backward)
    assert expected
    for ours, theirs in zip(found, expected, strict=True):
        scale = theirs.detach().double().nan_to_num(0, 0, 0).abs().numpy().max(initial=1)
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tol * float(scale))
