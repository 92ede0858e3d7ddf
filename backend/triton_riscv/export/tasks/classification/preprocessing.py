"""What a model's image processor does, in the terms of backend/runtime/image.

Processors read the same settings differently. So each reading is tried against the processor.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ....errors import InputError

_TRIAL_SIZES = ((403, 301), (150, 517))
_USUAL_CROP = 224 / 256


class Geometry(NamedTuple):
    """As `struct geometry`."""

    width: int
    height: int
    is_bicubic: bool
    shortest_edge: int = 0
    resized_width: int = 0
    resized_height: int = 0

    def pixels_of(self, image: Image.Image) -> Tensor:
        size = self.resized_width, self.resized_height
        if self.shortest_edge:
            width, height = (self.shortest_edge * side // min(image.size) for side in image.size)
            size = width, height
        how = Image.Resampling.BICUBIC if self.is_bicubic else Image.Resampling.BILINEAR
        left, top = (size[0] - self.width) // 2, (size[1] - self.height) // 2
        middle = image.resize(size, how).crop((left, top, left + self.width, top + self.height))
        return torch.from_numpy(np.array(middle))


class Normalise(torch.nn.Module):  # type: ignore[misc]
    """From rows of bytes to a model's `pixel_values`."""

    def __init__(self, processor: Any) -> None:
        super().__init__()
        factor = processor.rescale_factor if processor.do_rescale else 1
        mean, spread = (
            (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
        )
        mean, spread = (
            torch.tensor(each, dtype=torch.float64).expand(3) for each in (mean, spread)
        )
        self.register_buffer("scale", (factor / spread).float())
        self.register_buffer("shift", (-mean / spread).float())

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels * self.scale + self.shift).permute(2, 0, 1)[None]


def find_geometry(processor: Any, name: str) -> Geometry:
    chance, normalise = np.random.default_rng(0), Normalise(processor)
    images = [
        Image.fromarray(chance.integers(256, size=(*size, 3), dtype=np.uint8))
        for size in _TRIAL_SIZES
    ]
    results = [processor(image, return_tensors="pt").pixel_values for image in images]

    def agrees(geometry: Geometry) -> bool:
        found = (normalise(geometry.pixels_of(image)) for image in images)
        return all(
            ours.shape == theirs.shape and torch.allclose(ours, theirs.float(), 1e-4, 1e-4)
            for ours, theirs in zip(found, results, strict=True)
        )

    for geometry in _readings(processor, *results[0].shape[-2:]):
        if agrees(geometry):
            return geometry
    raise InputError(
        f"cannot export {name}: its {type(processor).__name__} does more than `classify` can: "
        "a bilinear or bicubic resize, a crop of the middle, and a scale and shift of each "
        "colour. triton_riscv.export_model takes the model without it"
    )


def _readings(processor: Any, height: int, width: int) -> Iterator[Geometry]:
    size = dict(processor.size or {})
    crop = Geometry(width, height, processor.resample == Image.Resampling.BICUBIC)
    edge, share = (
        size.get("shortest_edge") or 0,
        getattr(processor, "crop_pct", None) or _USUAL_CROP,
    )
    for shortest in edge, int(edge / share):
        if shortest >= max(width, height):
            yield crop._replace(shortest_edge=shortest)
    for across, down in (size.get("width") or 0, size.get("height") or 0), (width, height):
        if across >= width and down >= height:
            yield crop._replace(resized_width=across, resized_height=down)
