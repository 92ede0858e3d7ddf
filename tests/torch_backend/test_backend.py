"""What `torch.compile(backend="triton_riscv")` refuses, reports and keeps between calls."""

import pytest
import torch
import triton
import triton.language as tl
from torch import nn

from support.lowered import Runner, lower
from support.models import matches_eager, on_the_host, strictly


def determinant(x):
    return torch.linalg.det(x)


def count_positive(x):
    return (x + 1).nonzero()


def test_an_operation_on_the_host_is_named_and_still_right():
    x = torch.randn(3, 3)
    with pytest.warns(RuntimeWarning, match=r"no kernel for aten\._linalg_det.*the host runs"):
        found = torch.compile(determinant, backend="triton_riscv")(x)
    torch.testing.assert_close(found, determinant(x))


@pytest.mark.parametrize(
    ("function", "name"), [(determinant, "_linalg_det"), (count_positive, "nonzero")]
)
def test_strict_refuses_it(function, name):
    compiled = torch.compile(function, backend="triton_riscv", options={"strict": True})
    with pytest.raises(RuntimeError, match=rf'no kernel for aten\.{name}.*option "strict"'):
        compiled(torch.randn(3, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_autotune": True}, "no option 'max_autotune', only strict, pack_weights, freezing"),
        ({"strict": "no"}, "True or False, not 'no'"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(RuntimeError, match=message):
        torch.compile(torch.sin, backend="triton_riscv", options=options)(torch.ones(2))


def test_two_loops_stay_apart_if_an_index_mixes_them():
    def look_up(table):
        i, j = torch.arange(16), torch.arange(9)[:, None]
        places = (i * j + 3) % 16, i * j % 16, (i % 4 + j % 2) // 4, torch.minimum(i % 4, j)
        return [table[each] for each in (*places, (i + 16 * j) % 5)]

    table = torch.arange(16.0)
    torch.testing.assert_close(
        torch.compile(look_up, backend="triton_riscv")(table), look_up(table)
    )


def test_inductors_own_settings_do_not_reach_its_convolution_template():
    """On a CPU that template drops the bias."""
    model, x = nn.Conv2d(4, 6, 3).eval(), torch.randn(1, 4, 7, 7)
    settings = {"max_autotune": True, "max_autotune_conv_backends": "TRITON", "freezing": True}
    with torch.no_grad(), torch._inductor.config.patch(settings):
        compiled = strictly(model, mode="max-autotune")
        torch.testing.assert_close(compiled(x), model(x))
        assert not on_the_host(lambda: compiled(x))


def packings(action):
    with torch.profiler.profile() as profile:
        action()
    return sum(event.name == "triton_riscv::pack" for event in profile.events())


@triton.jit
def add_nine(x):
    tl.store(x, tl.load(x) + 9)


def fused_step(weight):
    weight.grad = torch.zeros_like(weight)
    weight.grad.view(-1)[773] = 9
    torch.optim.SGD([weight], 1, fused=True).step()


UNCOUNTED_WRITES = (
    lambda weight: weight.data.view(-1)[-1].add_(9),
    lambda weight: weight.detach().numpy().put(1001, 9),
    lambda weight: add_nine[(1,)](weight.view(-1)[515:]),
    fused_step,
)


@torch.no_grad()
@pytest.mark.parametrize("freezing", [False, True])
def test_weights_are_packed_once_and_again_when_torch_changes_them(freezing):
    model, x = nn.Linear(160, 128).eval(), torch.randn(9, 160)
    compiled = torch.compile(model, backend="triton_riscv", options={"freezing": freezing})
    compiled(x)
    assert packings(lambda: compiled(x)) == 0
    for change in (
        lambda: model.weight[3, 5].add_(9),
        lambda: model.load_state_dict(nn.Linear(160, 128).state_dict()),
        lambda: setattr(model, "weight", nn.Parameter(torch.randn(128, 160))),
    ):
        change()
        assert packings(lambda: compiled(x)) == 1
        torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize(
    ("layer", "shape", "options"),
    [
        (lambda: nn.Linear(160, 128), (9, 160), {}),
        (lambda: nn.Linear(160, 128), (1, 160), {}),
        (lambda: nn.Linear(160, 128), (9, 160), {"pack_weights": True}),
        (lambda: nn.Linear(160, 128), (9, 160), {"pack_weights": False}),
        (lambda: nn.Sequential(nn.Conv1d(96, 96, 2), nn.BatchNorm1d(96)), (1, 96, 8), {}),
    ],
)
def test_every_write_to_a_weight_is_seen(layer, shape, options):
    model, x = layer().eval(), torch.randn(shape)
    compiled = torch.compile(model, backend="triton_riscv", options=options)
    for write in UNCOUNTED_WRITES:
        before = compiled(x)
        write(next(model.parameters()))
        assert not torch.allclose(before, model(x), atol=1e-2)
        torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize(("by_torch", "options"), [(True, {}), (False, {"freezing": True})])
def test_frozen_weights_are_not_read_again(by_torch, options):
    model, x = nn.Linear(160, 128).eval(), torch.randn(1, 160)
    with torch._inductor.config.patch(freezing=by_torch):
        compiled = torch.compile(model, backend="triton_riscv", options=options)
        before = compiled(x)
        model.weight.data.zero_()
        assert torch.equal(compiled(x), before)


@torch.no_grad()
@pytest.mark.parametrize("view", [lambda matrix: matrix, lambda matrix: matrix[1:].T])
def test_a_result_does_not_share_memory_with_a_kept_constant(view):
    class Doubled(nn.Linear):
        def forward(self, x):
            matrix = self.weight * 2
            return x @ matrix, view(matrix)

    model, x = Doubled(16, 16), torch.randn(1, 16)
    compiled = strictly(model)
    compiled(x)[1].zero_()
    torch.testing.assert_close(compiled(x), model(x))


@torch.no_grad()
def test_a_second_export_sees_a_changed_weight():
    model, x = nn.Linear(160, 128).eval(), torch.randn(9, 160)
    for write in UNCOUNTED_WRITES[:2]:
        write(model.weight)
        (program,) = lower([torch.export.export(model, (x,))])
        torch.testing.assert_close(Runner()(program, x), [model(x)], rtol=1e-4, atol=1e-4)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("dtype", "tol"),
    [(torch.float16, 4e-3), (torch.bfloat16, 3e-2)],
)
def test_halves(dtype, tol):
    model = nn.Sequential(nn.Conv1d(4, 6, 3), nn.SiLU(), nn.Linear(18, 5)).to(dtype).eval()
    matches_eager(model, torch.randn(2, 4, 20, dtype=dtype), tol=tol)
