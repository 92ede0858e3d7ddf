"""What `torch.compile(backend="triton_riscv")` refuses, reports and keeps between calls."""

import pytest
import torch
from torch import nn

from support.children import run_script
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
        ({"max_autotune": True}, "no option 'max_autotune', only strict, pack_weights"),
        ({"strict": "no"}, "True or False, not 'no'"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(RuntimeError, match=message):
        torch.compile(torch.sin, backend="triton_riscv", options=options)(torch.ones(2))


def test_it_needs_no_import_and_refuses_an_untested_torch(tmp_path):
    code = """
    import torch
    import torch._dynamo

    torch.__version__ = "2.99.0"
    try:
        torch.compile(torch.sin, backend="triton_riscv")
    except ValueError as error:
        print(error)
    """
    assert "this is torch 2.99.0" in run_script(tmp_path, code).stdout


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


@torch.no_grad()
def test_weights_are_packed_once_and_again_when_they_change():
    model, x = nn.Linear(160, 128).eval(), torch.randn(9, 160)
    compiled = strictly(model)
    compiled(x)
    assert packings(lambda: compiled(x)) == 0
    for change in (
        lambda: model.weight[3, 5].add_(9),
        lambda: model.weight.data.mul_(2),
        lambda: model.load_state_dict(nn.Linear(160, 128).state_dict()),
        lambda: setattr(model, "weight", nn.Parameter(torch.randn(128, 160))),
    ):
        change()
        assert packings(lambda: compiled(x)) == 1
        torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_weights_that_are_not_packed_show_every_write():
    model, x = nn.Linear(160, 128).eval(), torch.randn(9, 160)
    compiled = torch.compile(model, backend="triton_riscv", options={"pack_weights": False})
    compiled(x)
    model.weight.data[3, 5] += 9
    torch.testing.assert_close(compiled(x), model(x), rtol=1e-4, atol=1e-4)


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("dtype", "tol"),
    [(torch.float16, 4e-3), (torch.bfloat16, 3e-2)],
)
def test_halves(dtype, tol):
    model = nn.Sequential(nn.Conv1d(4, 6, 3), nn.SiLU(), nn.Linear(18, 5)).to(dtype).eval()
    matches_eager(model, torch.randn(2, 4, 20, dtype=dtype), tol=tol)
