"""Exports whose sizes, or whose way through the launches, depend on the inputs' values."""

import re
from pathlib import Path

import pytest
import torch
from torch import nn
from torch._higher_order_ops import scan
from torch.export import Dim

from support.exports import Calling, run_on, runs_like
from support.lowered import lower
from triton_riscv import CompileError, export_model
from triton_riscv.export.folder import RUN, Task, write_folder
from triton_riscv.export.machine import Machine
from triton_riscv.export.plan.planner import make_plan
from triton_riscv.model_ir.ir import EntryPoint
from triton_riscv.torch.importer.repeated_layers import RepeatedLayer, tensors_of
from triton_riscv.torch.operators import CALL_LAYER

ROWS = {0: Dim.DYNAMIC}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.experts = nn.ModuleList(nn.Linear(6, 6) for _ in range(2))

    def forward(self, x):
        out = torch.zeros_like(x)
        for number, expert in enumerate(self.experts):
            (chosen,) = torch.where((x[:, 0] > 0) == number)
            out.index_add_(0, chosen, expert(x[chosen]))
        return out, x[x > 1]


def test_masks_choose_none_some_or_all():
    module = Experts()
    folder = export_model(module, (torch.randn(8, 6),), "out", dynamic_shapes=(ROWS,))
    assert re.search(r"outputs\[1]  float32 \[number\d]", (folder / "model.h").read_text())
    for x in torch.randn(5, 6), -torch.rand(3, 6), 1 + torch.rand(900, 6):
        runs_like(folder, module, x)


@pytest.mark.filterwarnings("error:Raw SymInt")
def test_a_sort_as_long_as_a_slice_that_values_choose():
    module, x = Calling(lambda x, first: x[first.item() :].sort().values), torch.randn(200)
    folder = export_model(module, (x, torch.tensor(3)), "out", host=True)
    for first in 0, -7, 300:
        runs_like(folder, module, x, torch.tensor(first))


def test_a_number_that_is_read_is_checked_before_it_is_used():
    def by_number(x, numbers):
        at, count = numbers[0].item(), numbers[1].item()
        return x[at], x[:at] / x.half().max().item(), torch.ones(count, count)

    module, x = Calling(by_number), torch.arange(15.0).view(5, 3)
    folder = export_model(module, (x, torch.tensor([2, 2])), "out", host=True)
    for numbers in [4, 3], [-2, 0], [0, 1]:
        runs_like(folder, module, x, torch.tensor(numbers))
    for numbers, message in (
        ([5, 1], r"values must be such that number\d < 5"),
        ([-6, 1], r"values must be such that number\d >= -5"),
        ([0, -1], r"values must be such that number\d >= 0"),
        ([0, 2**32], "no tensor in the model has more than"),
    ):
        assert re.search(message, run_on(folder, x, torch.tensor(numbers), status=1))


def test_what_tracing_took_for_granted_about_counts_is_checked():
    def paired(x, y):
        first = x[: (y > 0).sum().item()]
        torch._check(first.shape[0] != 1)
        picked = x[x > 0]
        torch._check(picked.shape[0] == first.shape[0])
        three = y[y < 0]
        torch._check(three.shape[0] == 3)
        return picked + first, three

    module, x = Calling(paired), torch.tensor([1.0, -2, 3, -4, -5, 0])
    folder = export_model(module, (x, x.clone()), "out", host=True)
    runs_like(folder, module, x, x.flip(0))
    for other in [1, 1, 1, -1, -1, -1], [1, 1, -1, -1, 0, 0], [1, 0, -1, -1, -1, 0]:
        failure = run_on(folder, x, torch.tensor(other).float(), status=1)
        assert "the inputs' values must be such that" in failure


def test_only_the_branch_that_is_taken_runs():
    def look_up(table, ids):
        ways = lambda: table[ids].sin()[1:], lambda: table[ids % 2].cos()[1:]
        return torch.cond(ids.max() < 4, *ways)[1:] + 1

    module, table = Calling(look_up), torch.randn(4, 5)
    folder = export_model(module, (table, torch.tensor([0, 1, 2])), "out", host=True)
    for ids in [3, 0, 1], [3, 9, 1]:
        runs_like(folder, module, table, torch.tensor(ids))


def test_a_loop_keeps_what_it_reads_on_every_turn():
    def settle(x, turns):
        first, second = x.cos() @ x.T, x.sin() @ x

        def turn(done, state):
            return done + 1, (((first @ state).tanh() @ second).sin() @ state.exp()).softmax(1)

        return torch.while_loop(lambda done, _: done < turns, turn, (torch.tensor(0), x))

    module, x = Calling(settle), torch.randn(4, 4)
    folder = export_model(module, (x, torch.tensor(2)), "out")
    for turns in 0, 1, 5:
        runs_like(folder, module, x, torch.tensor(turns))


def test_operands_that_are_views_and_results_that_change_places():
    def swap(done, a, b, rows):
        return done + 1, b.clone(), a.clone(), rows + 0

    def steered(x, turns):
        rows = x.cos()[2:]
        chosen = torch.cond(turns > 0, lambda: rows[1:] @ rows[:3], lambda: rows[1:].sin())
        start = torch.tensor(0), x.sin()[1], x.exp()[2], x.tanh()[3:]
        return chosen, torch.while_loop(lambda done, *_: done < turns, swap, start)

    module, x = Calling(steered), torch.randn(6, 3)
    folder = export_model(module, (x, torch.tensor(2)), "out", host=True)
    for turns in 0, 3:
        runs_like(folder, module, x, torch.tensor(turns))


@pytest.mark.slow
def test_a_scan_over_any_length():
    module = Calling(lambda x, start: scan(lambda s, row: (s / 2 + row, (s * row).sin()), start, x))
    example, shapes = (torch.ones(8, 3), torch.ones(3)), (ROWS, None)
    folder = export_model(module, example, "out", dynamic_shapes=shapes, host=True)
    runs_like(folder, module, torch.randn(21, 3), torch.randn(3))


def test_each_copy_of_a_layer_reads_its_own_numbers():
    class Layer(nn.Linear):
        def forward(self, x):
            return x + super().forward(x[x[:, 0] > 0]).mean(0)

    layers, x = [Layer(12, 12), Layer(12, 12)], torch.randn(9, 12)
    traced = [torch.export.export(layer, (x,)) for layer in layers]
    repeated = [RepeatedLayer(traced[0], tensors_of(each)) for each in traced]
    whole = Calling(lambda x, _: CALL_LAYER(1, [CALL_LAYER(0, [x]) - 1]))
    (program,) = lower([torch.export.export(whole, (x, None))], layers=repeated)
    plan, machine = (
        make_plan([EntryPoint("forward", ("x",), program)]),
        Machine(None, None, host=True),
    )
    write_folder(plan, Path("out"), "model", machine, Task(RUN), print)
    runs_like(Path("out"), lambda x: layers[1](layers[0](x) - 1), x)


def test_branches_of_different_shapes_are_refused():
    module = Calling(lambda x, y: torch.cond(y > 0, lambda: x[:2] + 1, lambda: x[:3] + 1))
    with pytest.raises(CompileError, match="a cond whose results vary in shape"):
        export_model(module, (torch.ones(4), torch.tensor(1)), "out", host=True)
