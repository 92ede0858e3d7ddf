import pytest
import torch
import torch.nn.functional as F
from liger_kernel.transformers import functional as liger

from libraries.others.compare import both_ways, normal

torch.manual_seed(0)
X, Y, W, B = normal(12, 100), normal(12, 100), normal(100), normal(100)
LABELS, TARGET = torch.randint(100, (12,), device="cuda"), Y.softmax(1)
COS, SIN = (part.repeat(1, 1, 2) for part in normal(2, 1, 5, 8))


def rotated(x):
    return x * COS + torch.cat([-x[..., 8:], x[..., :8]], -1) * SIN


CASES = {
    "rms_norm": (
        lambda x, w: liger.liger_rms_norm(x, w, 1e-6),
        lambda x, w: F.rms_norm(x, (100,), w, 1e-6),
        *(X, W),
    ),
    "fused_add_rms_norm": (
        lambda x, y, w: sum(liger.liger_fused_add_rms_norm(x, y, w, 1e-6, in_place=False)),
        lambda x, y, w: F.rms_norm(x + y, (100,), w, 1e-6) + x + y,
        *(X, Y, W),
    ),
    "layer_norm": (
        lambda x, w, b: liger.liger_layer_norm(x, w, b, 1e-6),
        lambda x, w, b: F.layer_norm(x, (100,), w, b, 1e-6),
        *(X, W, B),
    ),
    "group_norm": (
        lambda x, w, b: liger.liger_group_norm(x, w, b, 6, 3, 1e-6),
        lambda x, w, b: F.group_norm(x, 3, w, b, 1e-6),
        *(normal(2, 6, 50), normal(6), normal(6)),
    ),
    "dyt": (liger.liger_dyt, lambda x, a, w, b: (a * x).tanh() * w + b, X, normal(1), W, B),
    "swiglu": (liger.liger_swiglu, lambda a, b: F.silu(a) * b, X, Y),
    "geglu": (liger.liger_geglu, lambda a, b: F.gelu(a, approximate="tanh") * b, X, Y),
    "relu_squared": (liger.liger_relu_squared, lambda x: x.relu() ** 2, X),
    "softmax": (liger.liger_softmax, lambda x: x.softmax(-1), X),
    "rope": (
        lambda q, k: torch.cat(liger.liger_rope(q, k, COS, SIN), 1),
        lambda q, k: torch.cat([rotated(q), rotated(k)], 1),
        *(normal(2, 4, 5, 16), normal(2, 2, 5, 16)),
    ),
    "cross_entropy": (liger.liger_cross_entropy, F.cross_entropy, X, LABELS),
    "fused_linear_cross_entropy": (
        liger.liger_fused_linear_cross_entropy,
        lambda x, w, labels: F.cross_entropy(x @ w.T, labels),
        *(normal(12, 30), normal(100, 30), LABELS),
    ),
    "kl_div": (
        lambda x: liger.liger_kl_div(x, TARGET, reduction="batchmean"),
        lambda x: F.kl_div(x, TARGET, reduction="batchmean"),
        X.log_softmax(1),
    ),
    "tvd": (
        lambda x: liger.liger_tvd(x, TARGET, reduction="sum"),
        lambda x: (x - TARGET).abs().sum() / 2,
        X.softmax(1),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_forward_and_backward(name):
    both_ways(*CASES[name])
