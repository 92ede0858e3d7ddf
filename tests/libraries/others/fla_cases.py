import pytest
import torch
import torch.nn.functional as F
from fla.ops import gated_delta_rule, gla, hgrn, simple_gla
from fla.ops.gla.naive import naive_recurrent_gla
from fla.ops.hgrn.naive import naive_recurrent_hgrn
from fla.ops.simple_gla.naive import naive_recurrent_simple_gla

from libraries.others.compare import both_ways, normal

torch.manual_seed(0)
Q, K, V, G = normal(4, 1, 70, 2, 32)  # a batch, more than a chunk of tokens, heads, and features
K, G = F.normalize(K, dim=-1), F.logsigmoid(G) / 4
HEAD_GATE, BETA = G[..., 0].contiguous(), normal(1, 70, 2).sigmoid()


def first(function, *names):
    return lambda *args: function(**dict(zip(["q", "k", "v", *names], args)))[0]


DELTA = first(gated_delta_rule.naive_recurrent_gated_delta_rule, "g", "beta")
CASES = {
    "fused_recurrent_gla": (
        first(gla.fused_recurrent_gla, "gk"),
        *(first(naive_recurrent_gla, "gk"), Q, K, V, G),
    ),
    "chunk_gla": (first(gla.chunk_gla, "g"), first(naive_recurrent_gla, "gk"), Q, K, V, G),
    "chunk_simple_gla": (
        first(simple_gla.chunk_simple_gla, "g"),
        *(first(naive_recurrent_simple_gla, "g"), Q, K, V, HEAD_GATE),
    ),
    "chunk_gated_delta_rule": (
        first(gated_delta_rule.chunk_gated_delta_rule, "g", "beta"),
        *(DELTA, Q, K, V, HEAD_GATE, BETA),
    ),
    "fused_recurrent_hgrn": (
        lambda x, g: hgrn.fused_recurrent_hgrn(x, g)[0],
        *(lambda x, g: naive_recurrent_hgrn(x, g)[0], Q.flatten(2), G.flatten(2)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_forward_and_backward(name):
    both_ways(*CASES[name], tolerance=1e-3)
