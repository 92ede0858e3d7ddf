"""FlagGems' operators against torch's own. docs/libraries.md has the counts."""

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from libraries.gems_operators import OPERATORS, RANDOM
from support.programs import need_component

pytestmark = pytest.mark.kernel

CLOSE = {"rtol": 1e-4, "atol": 1e-4, "equal_nan": True}
SAMPLE = ("add", "where", "to", "softmax", "addmm", "layer_norm", "gelu_backward", "randn")
# FlagGems has kernels for these, but registers them under names that torch does not call.
STAY_IN_TORCH = (
    *("copysign", "bitwise_left_shift", "bitwise_right_shift"),
    "scaled_dot_product_attention",
)


def cases(names):
    return [pytest.param(name, marks=[] if name in SAMPLE else pytest.mark.slow) for name in names]


def tensors(arguments):
    return [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]


@pytest.fixture(scope="module")
def flag_gems(tmp_path_factory):
    need_component("flag-gems")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLAGGEMS_CACHE_DIR", str(tmp_path_factory.mktemp("flag-gems")))
        import flag_gems

        yield flag_gems


@pytest.mark.parametrize("name", cases(OPERATORS))
def test_an_operator(flag_gems, launches, name):
    function, arguments = OPERATORS[name]
    theirs, *ours = (tree_map_only(torch.Tensor, torch.clone, arguments) for _ in range(3))
    expected = function(*theirs)
    for copies in ours:  # FlagGems launches a kernel that it knows in another way
        launches.clear()
        with flag_gems.use_gems():
            result = function(*copies)
        assert bool(launches) == (name not in STAY_IN_TORCH)
        torch.testing.assert_close(result, expected, **CLOSE)
        torch.testing.assert_close(tensors(copies), tensors(theirs), **CLOSE)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["add", "silu", "sum", "softmax", "layer_norm", "addmm", "bmm"])
def test_narrow_floats(flag_gems, launches, name, dtype):
    function, arguments = OPERATORS[name]
    narrow = tree_map_only(torch.Tensor, lambda tensor: tensor.to(dtype), arguments)
    expected = function(*tree_map_only(torch.Tensor, torch.Tensor.float, narrow))
    with flag_gems.use_gems():
        result = function(*narrow)
    assert launches
    torch.testing.assert_close(result, expected.to(dtype))


@pytest.mark.parametrize("name", cases(RANDOM))
def test_a_random_operator(flag_gems, launches, name):
    draw, mean, deviation = RANDOM[name]
    with flag_gems.use_gems():
        torch.manual_seed(1)
        first, second = draw(), draw()
        torch.manual_seed(1)
        again = draw()
    assert launches and torch.equal(first, again) and not torch.equal(first, second)
    moments = torch.std_mean(first.double())
    assert [*map(float, moments)] == pytest.approx([deviation, mean], abs=deviation / 20)


@pytest.mark.slow
def test_a_step_of_training(flag_gems, launches):
    def gradients():
        layer.zero_grad()
        layer(x).square().mean().backward()
        return [parameter.grad for parameter in layer.parameters()]

    layer = torch.nn.TransformerEncoderLayer(48, 3, 100, 0, "gelu", norm_first=True)
    x = torch.randn(19, 2, 48)
    expected = gradients()
    with flag_gems.use_gems(exclude=["square"]):  # FlagGems gives it no gradient
        result = gradients()
    assert "layer_norm_backward_kernel" in launches
    torch.testing.assert_close(result, expected, **CLOSE)
