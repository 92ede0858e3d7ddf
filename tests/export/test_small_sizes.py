"""Dynamic sizes of 0 and 1, which torch's trace takes to be larger."""

import itertools

import pytest
import torch
from torch import nn
from torch.export import Dim, ShapesCollection
from torch.utils._pytree import tree_leaves

from support.c_library import Exported, RefusedError
from support.exports import Calling, runs_like
from triton_riscv import export_model

N = Dim("n", max=9)


def rows(count, columns=3):
    return torch.arange(count * columns * 1.0).view(count, columns)


def exported(function, shapes, examples=(4, 5)):
    folder = export_model(
        Calling(function), tuple(map(rows, examples)), "out", dynamic_shapes=shapes, host=True
    )
    return Exported(folder)


def check(ours, function, *counts):
    inputs = [*map(rows, counts)]
    torch.testing.assert_close(ours(*inputs), tree_leaves(function(*inputs)), equal_nan=True)


def test_a_batch_of_one_is_squeezed_as_risc_v_code():  # pytorch#151582
    module = Calling(lambda x, _: x.squeeze(0).softmax(0))
    folder = export_model(module, (rows(2), None), "out", dynamic_shapes=({0: N}, None))
    for count in 0, 1, 2, 9:
        runs_like(folder, module, rows(count), None)
    header = (folder / "model.h").read_text()
    assert "x.shape[0] is 0 to 9" in header and "may have another rank" in header


def test_each_pair_of_small_sizes():
    def function(x, y):
        return (x[:2] @ y.T).squeeze() + (1 if y.shape[0] == 1 else 0), x.mean(0)

    ours = exported(function, ({0: Dim.AUTO}, {0: Dim.AUTO}))
    for counts in itertools.product([0, 1, 6], [0, 1, 3]):
        check(ours, function, *counts)


def test_a_max_pool_keeps_its_length_dynamic():
    def function(x, y):
        both = nn.MaxPool1d(2, 1, 1, return_indices=True)(x.T)
        return nn.MaxPool1d(2, padding=1)(x.T), both, torch.max_pool1d(y.T, 2)

    ours = exported(function, ({0: Dim.AUTO}, {0: Dim.AUTO}), examples=(6, 7))
    for count in 4, 7, 12:
        check(ours, function, count, count + 1)


def test_sizes_that_follow_from_one_another_and_an_example_of_one():
    def function(x, y):
        return x.squeeze(0).softmax(0), y[1::2].squeeze(0)

    ours = exported(function, ({0: N}, {0: 2 * N}), examples=(1, 2))
    for count in 0, 1, 2, 9:
        check(ours, function, count, 2 * count)
    with pytest.raises(RefusedError, match=r"input 1 \(y\) .* its dimension 0 must be 2"):
        ours(rows(1), rows(4))


def test_the_least_size_is_the_users_or_the_least_that_torch_takes():
    ours = exported(lambda x, y: x.amax(0) + y.sum(0), ({0: N}, {0: Dim("m", min=2)}))
    with pytest.raises(RefusedError, match=r"input 0 \(x\) .* must be at least 1"):
        ours(rows(0), rows(2))
    with pytest.raises(RefusedError, match=r"input 1 \(y\) .* must be at least 2"):
        ours(rows(1), rows(1))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, _: x[::2].squeeze(0).softmax(0),
        lambda x, _: -x if x[::2].shape[0] == 1 else x + 1,
        lambda x, _: x[x[:, 0] > 1].squeeze(0).softmax(0),
    ],
)
def test_an_inner_size_of_one_that_would_change_the_result_is_refused(function):
    ours = exported(function, ({0: Dim.AUTO}, None), examples=(6, 1))
    check(ours, function, 5, 1)
    with pytest.raises(RefusedError, match="must be"):
        ours(rows(2), rows(1))


class CountingSingles(nn.Module):
    def __init__(self):
        super().__init__()
        self.singles = nn.Buffer(torch.zeros(()))

    def forward(self, x):
        if x.shape[0] == 1:
            self.singles += 1
        return x + self.singles


def test_state_that_only_a_batch_of_one_changes():
    example, shapes, module = rows(3), ShapesCollection(), CountingSingles()
    shapes[example] = {0: N}
    ours = Exported(export_model(module, (example,), "out", dynamic_shapes=shapes, host=True))
    for count in 2, 1, 1, 0, 3:
        check(ours, module, count)
