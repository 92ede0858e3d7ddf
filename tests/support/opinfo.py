"""Runs torch's own samples of an operator, its OpInfo, and compares the results with eager ones.

A sample is the arguments and the keywords of one call, and a batch is a list of samples.
"""

import functools

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from triton_riscv.torch.decompositions.table import DECOMPOSITIONS
from triton_riscv.torch.operators import OPERATORS

HALVES = torch.float16, torch.bfloat16
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float32: 1e-4, torch.float64: 1e-9}
"""As shares of a result's largest finite element, or of 1 if that is more."""


@functools.cache
def opinfo(name):
    # This import takes seconds, which collecting the tests should not.
    from torch.testing._internal.common_methods_invocations import op_db

    (found,) = (each for each in op_db if each.full_name == name)
    return found


def samples(name, dtype, *, backward):
    info = opinfo(name)
    backward &= dtype.is_floating_point and dtype in info.supported_backward_dtypes("cpu")
    made = info.sample_inputs("cpu", dtype, requires_grad=backward and info.supports_autograd)
    return [((each.input, *each.args), each.kwargs) for each in made]


def with_one(value, sample):
    """A copy of the sample, in whose first tensor one element has this value."""
    (first, *others), keywords = sample
    if not (torch.is_tensor(first) and first.is_floating_point() and first.numel()):
        return sample
    if torch._debug_has_internal_overlap(first) == 1:
        return sample
    changed = _own_copy(first).detach()
    changed[torch.unravel_index(torch.tensor(first.numel() // 3), first.shape)] = value
    return (changed.requires_grad_(first.requires_grad), *others), keywords


def as_pairs(sample):
    """Complex tensors become real ones, since those that enter a graph stay on the host."""

    def split(x):
        return {"pairs": torch.view_as_real(x.resolve_conj()).clone()} if x.is_complex() else x

    return tree_map_only(torch.Tensor, split, sample)


def _joined(value):
    if isinstance(value, dict):
        if "pairs" in value:
            return torch.view_as_complex(value["pairs"])
        return {key: _joined(each) for key, each in value.items()}
    return type(value)([_joined(each) for each in value]) if type(value) in (list, tuple) else value


def over_batch(operator):
    """Returns a function from a batch to each sample's list of real results."""

    def run(batch):
        results = []
        for arguments, keywords in _joined(batch):
            made = operator(*arguments, **keywords)
            made = made if isinstance(made, tuple | list) else [made]
            results.append([_real(each) for each in made])
        return results

    return run


def _real(x):
    return torch.view_as_real(x.resolve_conj()).clone() if x.is_complex() else x


def _tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]


def with_gradients(function, batch):
    """Returns each sample's results, and then the gradients of its arguments."""
    batch = tree_map_only(torch.Tensor, _own_copy, batch)
    results = function(batch)
    smooth = [result for result in _tensors_in(results) if result.requires_grad]
    if smooth:
        torch.autograd.backward(smooth, [*map(_uneven_weights, smooth)])
    return [
        [*own, *(_gradient(leaf) for leaf in _tensors_in(sample) if leaf.requires_grad)]
        for own, sample in zip(results, batch, strict=True)
    ]


def _own_copy(x):
    copy = x.detach()
    if torch._debug_has_internal_overlap(x) != 1:
        copy = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype).copy_(copy)
    return copy.requires_grad_(x.requires_grad)


def _uneven_weights(result):
    """Every float type holds them exactly."""
    weights = torch.arange(1, result.numel() + 1).sin().bfloat16()
    return weights.reshape(result.shape).to(result.dtype)


def _gradient(leaf):
    return torch.zeros_like(leaf) if leaf.grad is None else leaf.grad.to_dense()


def eager_results(function, batch):
    """Halves are computed in float32 and rounded once, as eager torch often rounds every step."""
    plain = with_gradients(function, batch)
    if not any(x.dtype in HALVES for x in _tensors_in(batch)):
        return plain
    wide = tree_map_only(torch.Tensor, lambda x: x.float() if x.dtype in HALVES else x, batch)
    return [
        [exact.to(typed.dtype) for exact, typed in zip(*pair, strict=True)]
        for pair in zip(with_gradients(function, wide), plain, strict=True)
    ]


def differences(batch, found, expected):
    """Describes each sample whose results differ."""
    for sample, ours, theirs in zip(batch, found, expected, strict=True):
        try:
            for at, pair in enumerate(zip(ours, theirs, strict=True)):
                _compare(*pair, f"result {at}")
        except AssertionError as error:
            shown = tree_map_only(torch.Tensor, lambda x: f"{x.dtype}{list(x.shape)}", sample)
            yield f"{shown}: {' '.join(str(error).split())}"


def _compare(ours, theirs, name):
    largest = theirs.detach().double().nan_to_num(0, 0, 0).abs().numpy().max(initial=1)
    torch.testing.assert_close(
        ours, theirs, rtol=0, atol=TOLERANCES.get(theirs.dtype, 0) * largest, equal_nan=True,
        msg=lambda text: f"{name}: {text}",
    )  # fmt: skip


class Decomposing(TorchDispatchMode):
    """Applies our decompositions, and leaves what they consist of to eager torch or our kernels."""

    def __init__(self):
        super().__init__()
        self.applied = set()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        keywords = keywords or {}
        if rule := DECOMPOSITIONS.get(operator):
            with self:
                result = rule(*arguments, **keywords)
            if result is not NotImplemented:
                self.applied.add(str(operator))
                return result
        if operator in OPERATORS:  # in a graph, Inductor makes their operands dense
            arguments = tree_map_only(torch.Tensor, torch.Tensor.contiguous, arguments)
        return operator(*arguments, **keywords)
