"""Compares a few small models with eager torch. `torch/untried.py` runs this as a program.

Each case passes through places where we depend on torch's private interfaces.
"""

import copy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..compilation.target import HOST_IS_RISCV
from ..deploy.toolchain import RiscvToolchain, run_tool
from ..export.tasks.module import export_model
from ..tools import installed_tools


def _compiled(function: Callable[..., object]) -> Callable[..., object]:
    options = {"strict": True, "progress": False}
    return torch.compile(function, backend="triton_riscv", fullgraph=True, options=options)  # type: ignore[no-any-return]


def _assert_close(actual: object, expected: object) -> None:
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def a_transformer_layer() -> None:
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    x = torch.randn(2, 5, 8)
    with torch.no_grad():
        _assert_close(_compiled(layer)(x), layer(x))


def gradients() -> None:
    def loss(x: Tensor, weight: Tensor) -> Tensor:
        return (x @ weight).tanh().sum()

    inputs = torch.randn(3, 4, requires_grad=True), torch.randn(4, 2, requires_grad=True)
    _assert_close(*(torch.autograd.grad(f(*inputs), inputs) for f in (_compiled(loss), loss)))


def roundings_and_writes_to_inputs() -> None:
    def update(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        x.add_(1)
        places = torch.arange(3)[:, None] * torch.arange(3) % 3
        return (y * 1001).half().float(), y * 0, y[places], x

    compiled = _compiled(update)
    for other in Tensor.clone, Tensor.detach:  # apart, and then in the same memory
        ours, theirs = (torch.tensor([1.1, 2.3, torch.nan]) for _ in range(2))
        _assert_close(compiled(ours, other(ours)), update(theirs, other(theirs)))


class _Stateful(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.register_buffer("total", torch.ones(4))

    def forward(self, x: Tensor) -> Tensor:
        y = self.linear(x) * self.total
        self.total += x.sum(0)
        y = torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (y,))
        return (y + self.total).T


def an_export() -> None:
    tools = installed_tools()
    has_emulator = HOST_IS_RISCV or tools.entries.get("qemu")
    if not (has_emulator and (tools.path("llvm_bin") / "clang").exists()):
        return  # this toolchain cannot export, or not run the result
    module, batch = _Stateful(), torch.export.Dim("batch", max=8)
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        here = Path(scratch)
        export_model(module, (torch.ones(2, 4),), here / "model", dynamic_shapes=({0: batch},))
        run = [*RiscvToolchain().emulator(), "model/run", "x.npy", "--save", "out"]
        for x in torch.rand(1, 4), -torch.rand(3, 4):
            np.save(here / "x.npy", x.numpy())
            run_tool(*run, folder=here)
            (saved,) = here.glob("out*/*.npy")
            _assert_close(torch.from_numpy(np.load(saved)), copy.deepcopy(module)(x))


def main() -> int:
    torch.manual_seed(0)
    for case in a_transformer_layer, gradients, roundings_and_writes_to_inputs, an_export:
        try:
            case()
        except Exception as error:  # whatever another torch may raise
            first_lines = "\n".join(str(error).strip().splitlines()[:4])
            print(f"{case.__name__.replace('_', ' ')}: {type(error).__name__}: {first_lines}")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
