"""ResNet-18, exported. Its weights are random, which changes no count."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import triton_riscv

from ..counting import count_program, emulator_command
from ..machine import VLEN
from ..results import BenchError, Figure, Table

MULTIPLY_ADDS = 1_814_073_344
TARGET = 240e6


def _resnet18() -> Any:
    from torch import nn

    def convolve(inputs: int, outputs: int, side: int, stride: int) -> Any:
        convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
        nn.init.kaiming_normal_(convolution.weight)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs))

    class Block(nn.Module):  # type: ignore[misc]
        def __init__(self, inputs: int, outputs: int) -> None:
            super().__init__()
            stride = outputs // inputs
            self.first = convolve(inputs, outputs, 3, stride)
            self.second = convolve(outputs, outputs, 3, 1)
            self.shortcut = convolve(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

        def forward(self, x: Any) -> Any:
            return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()

    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        *(convolve(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *map(Block, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)),
    ).eval()


def _one_image(models: Path) -> Figure:
    import torch

    torch.manual_seed(0)
    model, image, folder = _resnet18(), torch.randn(1, 3, 224, 224), models / "resnet18"
    if not (folder / "run").exists():
        triton_riscv.export_model(model, (image,), folder)
    with tempfile.TemporaryDirectory(prefix="triton-riscv-") as scratch:
        np.save(file := Path(scratch, "image.npy"), image.numpy())
        run = [*emulator_command(), folder / "run", file, "--threads", 1, "--save", scratch]
        once, twice = count_program(run).beats, count_program([*run, "--repeat", 1]).beats
        found, expected = np.load(Path(scratch, "output0.npy")), model(image).detach().numpy()
    if not (error := np.abs(found - expected).max() / np.abs(expected).max()) < 1e-3:
        raise BenchError(f"it differs from eager torch by {error:.2g} of the largest logit")
    return Figure(twice - once, MULTIPLY_ADDS * 32 // VLEN)


def over_direct(models: Path) -> list[Table]:
    title = f"ResNet-18 at 224 x 224: beats at VLEN {VLEN}, over its direct multiply-adds alone"
    table = Table(title, ("beats", "multiply-adds"))
    table.measure("resnet18", _one_image, models)
    table.aim_at_beats("resnet18", TARGET)
    return [table]
