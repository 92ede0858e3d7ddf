"""The cheap output layer: its bounds hold, and the sampler gives the whole layer's tokens."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import torch

from support.programs import need_component
from triton_riscv.export.machine import Machine
from triton_riscv.torch.mapped import Spill

WORDS, DEPTH, DRAWS = 1000, 64, 20000


def layer_of(weight, covariance, folder):
    need_component("transformers")
    from triton_riscv.export.tasks.generation.quantisation import output_layer

    with closing(Spill(folder)) as spill:
        table = output_layer.Table(weight, None, spill)
        return output_layer.CheapOutputLayer(table, covariance, spill)


def worst_states(layer):
    """For some words, the hidden state that lies along the error of its rounded row."""
    one_hot = torch.eye(DEPTH)
    coarse = torch.cat([layer.coarse(row[None]) for row in one_hot]).T.double()
    basis = torch.cat([layer.basis(row[None]) for row in one_hot]).double()
    exact = (layer.table(torch.arange(WORDS)) - layer.bounds.mean).double() @ basis.inverse().T
    return ((exact - coarse)[::40] @ basis.inverse()).float()


WEIGHTS = {
    "plain": lambda w: w,
    "with a large mean": lambda w: w + 30 * torch.randn(DEPTH),
    "of low rank": lambda w: w[:, :3] @ torch.randn(3, DEPTH),
    "with rows and columns of every size": lambda w: (
        w * (3 * torch.randn(WORDS, 1)).exp() * (2 * torch.randn(DEPTH)).exp()
    ),
    "mostly zeros": lambda w: w * (torch.rand(WORDS, 1) < 0.1) * (torch.rand(DEPTH) < 0.3),
    "all zeros": lambda w: w * 0,
    "tiny": lambda w: w * 1e-20,
}


@pytest.mark.kernel
@pytest.mark.parametrize("kind", WEIGHTS)
@torch.no_grad()
def test_no_logit_is_above_its_bound(kind, tmp_path):
    torch.manual_seed(len(kind))
    samples = torch.randn(200, DEPTH, dtype=torch.float64) * torch.randn(DEPTH).exp()
    covariance = samples.T @ samples if len(kind) % 2 else None
    layer = layer_of(WEIGHTS[kind](torch.randn(WORDS, DEPTH)), covariance, tmp_path)
    usual = torch.randn(8, DEPTH)
    states = [usual, usual * 1e8, usual * 1e-12, usual * 1e-30, usual * 0, worst_states(layer)]
    states.append(usual * (4 * torch.randn(8, DEPTH)).exp())
    for state in torch.cat(states):
        assert (layer.upper_bounds(state[None])[0] >= layer(state)).all()


@torch.no_grad()
def test_the_bound_is_nearly_reached_and_leaves_few_words(tmp_path):
    torch.manual_seed(0)
    layer = layer_of(torch.randn(WORDS, DEPTH), None, tmp_path)
    for state in worst_states(layer):
        logits, bounds = layer(state), layer.upper_bounds(state[None])[0]
        assert (bounds - logits).min() < 0.3 * (bounds - logits).median()
        assert (bounds >= logits.max()).sum() < WORDS / 20


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    machine, program = Machine(None, None, host=True), tmp_path_factory.mktemp("sampler") / "sample"
    sources = [Path(__file__).with_name("sample_bounded.c"), *machine.sources.glob("llm/*/*.c")]
    subprocess.run([*machine.cc, *sources, "-lm", "-o", program], check=True)

    def sample(logits, bounds, draws, temperature=0, top_k=0, top_p=1, penalty=0):
        words = map(str, [program, len(logits), draws, temperature, top_k, top_p, penalty])
        given = torch.cat([logits, bounds]).numpy().tobytes()
        lines = subprocess.check_output([*words], input=given).splitlines()
        return torch.tensor([[*map(int, line.split())] for line in lines]).T

    return sample


def test_the_greedy_token_is_the_whole_layers(sampler):
    torch.manual_seed(0)
    for case in range(60):
        logits = (3 * torch.randn(WORDS)).round(decimals=case % 2)  # with ties
        logits[:10] += 6
        bounds = logits + torch.rand(WORDS) ** 4 * (0, 1, 200)[case % 3]
        bounds[torch.randint(WORDS, (case % 5 // 4,))] = (torch.inf, torch.nan)[case % 2]
        (token,), (refined,) = sampler(logits, bounds, 1, penalty=1.5)
        logits[:10] = torch.where(logits[:10] < 0, logits[:10] * 1.5, logits[:10] / 1.5)
        assert token == logits.argmax()
        assert refined < 50 or case % 3 == 2 or case % 5 == 4


@pytest.mark.parametrize(
    ("spread", "temperature", "top_k", "top_p"),
    [
        (2, 1, 0, 1),
        (0.5, 1, 0, 1),  # with the best far ahead, the tail has much of the weight
        (2, 0.3, 0, 1),
        (2, 50, 0, 1),
        (2, 1, 20, 1),
        (2, 1, 0, 0.6),
        (0.5, 1, 0, 0.9),
        (2, 2, 300, 0.8),
        (2, 1, 0, 1e-9),
    ],
)
def test_samples_have_the_whole_layers_distribution(sampler, spread, temperature, top_k, top_p):
    torch.manual_seed(1)
    logits = spread * torch.randn(WORDS)
    logits[500] = 7
    bounds = logits + 3 * torch.rand(WORDS) ** 2
    tokens, _ = sampler(logits, bounds, DRAWS, temperature, top_k, top_p)

    ranked, order = logits.double().sort(descending=True)
    chances = (ranked[: top_k or WORDS] / temperature).softmax(0)
    chances = chances[chances.cumsum(0) - chances < top_p]
    counts = tokens.bincount(minlength=WORDS)[order]
    assert counts[len(chances) :].sum() == 0
    # Kolmogorov and Smirnov's statistic, at the level of one in a thousand.
    found, expected = counts[: len(chances)].cumsum(0) / DRAWS, chances.cumsum(0) / chances.sum()
    assert (found - expected).abs().max() < 1.95 / DRAWS**0.5
