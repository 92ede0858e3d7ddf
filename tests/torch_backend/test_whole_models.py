"""Whole PyTorch models as our kernels, under torch.compile."""

import copy

import pytest
import torch

from support.models import MODELS, on_the_host

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("name", MODELS)
def test_inference_leaves_no_arithmetic_on_the_host(name):
    build, sample, _ = MODELS[name]
    model = build().eval()
    compiled = torch.compile(model, backend="triton_riscv")
    with torch.no_grad():
        for size in (7, 19, 1):
            x = sample(size)
            torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)
            assert on_the_host(lambda x=x: model(x))  # the check can see them
            assert not on_the_host(lambda x=x: compiled(x))


@pytest.mark.parametrize("name", MODELS)
def test_training_leaves_no_arithmetic_on_the_host(name):
    build, sample, _ = MODELS[name]
    model, x = build(), sample(5)
    twin = copy.deepcopy(model)
    compiled = torch.compile(twin, backend="triton_riscv")
    model(x).square().sum().backward()
    compiled(x).square().sum().backward()
    for ours, theirs in zip(twin.parameters(), model.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=1e-3)
    assert not on_the_host(lambda: compiled(x).square().sum().backward())
