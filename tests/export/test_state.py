"""What a module keeps from call to call, exported and compiled, against eager torch."""

import collections
import copy
import types

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from support.c_library import Exported, RefusedError
from support.exports import Calling
from support.models import strictly
from triton_riscv import CompileError, export_model
from triton_riscv.kernels.weight_formats import WEIGHT_FORMATS
from triton_riscv.torch.tracing.modules import Example, lower_module
from triton_riscv.torch.tracing.state import Call


class Holding(nn.Module):
    def __init__(self, step, make):
        super().__init__()
        self.step = step
        for name, value in make().items():
            setattr(self, name, value)

    def forward(self, x):
        return self.step(self, x)


def buffers():
    return {"a": nn.Buffer(torch.arange(4.0)), "b": nn.Buffer(torch.full((4,), 3.0))}


def shifted_history(self, x):  # pytorch#120424
    y = x + 10 * self.a + 100 * self.b
    self.b.copy_(self.a)
    self.a.copy_(x)
    return y


def old_value(self, x):
    previous = self.a.clone()
    self.a.copy_(x)
    return previous


def exchanged(self, x):
    old = self.a.clone()
    self.a.copy_(self.b)
    self.b.copy_(old)
    return x * self.a - self.b


def shifted_in_place(self, x):
    self.a[1:] = self.a[:-1].clone()
    self.a[0] = x.sum()
    return self.a + 0


def scattered_then_overwritten(self, x):
    y = self.a.index_put((torch.tensor([1]),), x[:1])
    self.a.copy_(x)
    return y


def kept_while_its_old_tensor_is_scattered(self, x):
    old, self.a = self.a, self.a.clone()
    old[[2, 0]] = x[:2]
    return old


def clipped_weight(self, x):  # pytorch#165444
    self.layer.weight.clamp_(-0.2, 0.2)
    self.layer.bias.data += x[:3]
    return self.layer(x)


def viewed_weight(self, x):
    view = self.layer.bias[::2]
    self.layer.bias.data.sub_(1)
    return view


def counted(self, x):
    self.count += 1
    return x * self.count, x[: self.count.item()]


def rebound(self, x):
    old, self.a, self.b = self.a, self.b, self.a + x
    return old


def overlapping():
    whole = torch.arange(12.0).view(3, 4)
    views = {"a": whole, "b": whole[1], "tied": whole, "bits": whole[2].view(torch.int32)}
    return {name: nn.Buffer(view) for name, view in views.items()}


def written_through_views(self, x):
    self.b += x
    self.tied[2].neg_()
    return self.a.sum(0), self.bits < 0


def in_containers():
    zeros = torch.zeros(4)
    return {
        "pair": (zeros, zeros),
        "frames": collections.deque([zeros] * 2, maxlen=2),
        "cache": types.SimpleNamespace(total=torch.ones(4)),
    }


def advanced_in_containers(self, x):
    h, c = self.pair
    self.pair = c + x, h * 2
    oldest = self.frames[0]
    self.frames.append(x * 3)
    self.cache.total.add_(x)
    return oldest + h, self.cache.total * 1


def cached_and_noted(self, x):
    if self.ramp is None:
        self.ramp = torch.arange(4.0)
    self.last_result = x * self.ramp
    return self.last_result


def from_a_plain_tensor(self, x):
    made = self.gain.flatten().repeat(4)
    return made.copy_(made * x), self.gain.flatten()


def inputs():
    return [torch.arange(4.0) * call - 2 for call in range(1, 5)]


@torch.no_grad()
def check_calls(ours, eager):
    for x in inputs():
        torch.testing.assert_close(tree_leaves(ours(x)), tree_leaves(eager(x)))


WRITES = [shifted_history, old_value, exchanged, shifted_in_place, scattered_then_overwritten]
WRITES += [kept_while_its_old_tensor_is_scattered]


@pytest.mark.parametrize(
    ("step", "make"),
    [
        *((step, buffers) for step in [*WRITES, rebound]),
        (viewed_weight, lambda: {"layer": nn.Linear(4, 3)}),
        (clipped_weight, lambda: {"layer": nn.Linear(4, 3)}),
        (counted, lambda: {"count": nn.Buffer(torch.tensor(0))}),
        (counted, lambda: {"count": torch.tensor(0)}),
        (written_through_views, overlapping),
        (advanced_in_containers, in_containers),
        (cached_and_noted, lambda: {"ramp": None}),
        (lambda self, x: (self.gain.detach(), x * 2)[1], lambda: {"gain": torch.ones(4)}),
        (from_a_plain_tensor, lambda: {"gain": torch.tensor(0.5)}),
    ],
)
def test_an_export_advances_as_the_module_does_which_it_leaves_alone(step, make):
    module = Holding(step, make)
    before = copy.deepcopy(module)
    exported = Exported(export_model(module, (torch.ones(4),), "out", host=True))
    assert vars(module).keys() == vars(before).keys()
    check_calls(exported, before)
    check_calls(Exported(exported.folder), module)


@pytest.mark.parametrize("step", WRITES)
def test_a_compiled_module_reads_old_values_first(step):
    torch._dynamo.reset()
    check_calls(strictly(Holding(step, buffers)), Holding(step, buffers))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_compiled_view_of_a_changed_input_has_the_inputs_strides(requires_grad):
    def function(x):
        x[:, [2, 0]] = x[:, :2].clone()
        return x.chunk(2, -1)[1], x.view(2, -1, x.shape[1])[1]

    def with_gaps():
        return (torch.arange(70.0, requires_grad=requires_grad) * 1).view(5, 7, 2)[1:, :, 1]

    torch.testing.assert_close(strictly(function, dynamic=True)(with_gaps()), function(with_gaps()))


def test_a_compiled_module_changes_a_float64_with_no_dimensions():
    def summed(self, x):
        self.total.add_(x.sum())
        return x * self.total.item(), x * self.total

    def make():
        return {"total": nn.Buffer(torch.tensor(0.5, dtype=torch.float64))}

    torch._dynamo.reset()
    check_calls(strictly(Holding(summed, make)), Holding(summed, make))


@pytest.mark.parametrize("starts", [(0, 2, 4, 1), (4, 1, 5, 1)])
def test_a_compiled_write_follows_how_its_inputs_overlap_in_each_call(starts):
    def function(x, y):
        x.add_(1)
        return y * 2

    torch._dynamo.reset()
    compiled = strictly(function, dynamic=False)
    for start in starts:
        ours, theirs = torch.arange(9.0), torch.arange(9.0)
        found = compiled(ours[:4], ours[start : start + 4])
        expected = function(theirs[:4], theirs[start : start + 4])
        torch.testing.assert_close((found, ours), (expected, theirs))


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiled_view_of_an_input_that_overlaps_a_written_one(dynamic):  # pytorch#198095
    def function(whole, tail):
        whole.add_(100)
        return tail[0], tail.view(-1), tail.T[1], whole[2:]

    torch._dynamo.reset()
    ours, theirs = (torch.arange(24.0).reshape(4, 6) for _ in range(2))
    found = strictly(function, dynamic=dynamic)(ours, ours[1:])
    torch.testing.assert_close(found, function(theirs, theirs[1:]))


def counted_in_python(self, x):
    self.calls += 1
    return x if self.calls < 3 else -x


def begun_late(self, x):
    self.h = x if self.h is None else self.h + x
    return self.h


def grown(self, x):
    self.a = torch.cat([self.a, x])
    return self.a.sum()


def made_to_share(self, x):
    self.a += x
    y = self.a - self.b
    self.b = self.a
    return y


def data_assigned(self, x):
    self.a.data = x
    return x + self.a


def resized_under_a_view(_, x):
    whole = torch.stack([x, x])
    row = whole[1]
    torch.neg(x, out=whole)
    return row


def with_a_global(_, x, total=torch.zeros(4)):  # noqa: B008
    return total.add_(x) * 1


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
@pytest.mark.parametrize(
    ("step", "make", "message"),
    [
        (counted_in_python, lambda: {"calls": 0}, "a call changes self.calls, and the next"),
        (begun_late, lambda: {"h": None}, "a call changes self.h, and the next"),
        (grown, buffers, "the shape or dtype of self.a"),
        (made_to_share, buffers, "which tensors share the memory of self.b"),
        (data_assigned, buffers, r"an assignment to a tensor's \.data"),
        (resized_under_a_view, dict, r"neg, which resizes a tensor from \[2, 4\] to \[4\]"),
        (with_a_global, dict, r"float32 \[4\] that it does not hold"),
    ],
)
def test_state_that_an_export_would_lose_is_named(step, make, message):
    with pytest.raises(CompileError, match=message):
        export_model(Holding(step, make), (torch.ones(4),), "out", host=True)


@pytest.mark.filterwarnings("ignore:.*weight_norm.* is deprecated")
def test_a_weight_that_each_call_makes_anew_is_no_state():
    layer = nn.utils.weight_norm(nn.Linear(4, 3))
    example = Example(Call("forward", ((torch.ones(1, 4),), {})))
    ((_, _, program),) = lower_module(layer, [example], WEIGHT_FORMATS["f32"])
    arguments = [value for launch in program.launches for value in launch.arguments.values()]
    assert {value.buffer.kind for value in arguments if hasattr(value, "buffer")} == {
        *("input", "constant", "scratch")
    }


def test_an_input_is_changed_unless_it_overlaps_another():
    module = Calling(lambda x, y: x.add_(y.flip(0)).sum())
    exported = Exported(export_model(module, (torch.ones(4), torch.ones(4)), "out", host=True))
    memory = torch.arange(8.0)
    assert exported(memory[:4], memory[4:]) == [28] and memory[:4].tolist() == [7] * 4
    with pytest.raises(RefusedError, match=r"input 0 \(x\), which the call changes, shares memory"):
        exported(memory[:4], memory[3:7])
