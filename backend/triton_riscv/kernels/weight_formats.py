"""The formats in which a matrix of weights can be stored, each as one record.

`Packed` says what each array means. `torch/passes/quantisation.py` chooses a matrix's format.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .operands import Array
from .packing import Packed, cut_into_panels
from .tiles import GROUP, PANEL


class Field(NamedTuple):
    """One array of a `Packed`, whose shape is [panels, rows, PANEL]."""

    dtype: str
    depth_of_row: int | None
    """How many of the matrix's rows one of its own stands for. None is all of them."""

    def rows(self, depth: int) -> int:
        return depth // self.depth_of_row if self.depth_of_row else 1


@dataclass(frozen=True)
class WeightFormat:
    name: str
    bits: int
    quantise_panel: Callable[[Array, Array], dict[str, Array]] | None = None
    """From a panel and each column's largest magnitude to the `fields`. None keeps the weights."""
    fields: Mapping[str, Field] = field(default_factory=dict)
    depth_multiple: int = 1
    holds_infinity: bool = False
    finer: str | None = None
    """The format for the matrices that this one does not fit, or would harm too much."""


def _divide(a: Array, b: Array) -> Array:
    """A group of equal weights has the scale 0, and then any value will do."""
    return np.asarray(a / np.where(b == 0, np.float32(np.inf), b))


def _powers_of_two(peaks: Array) -> Array:
    """Divided by these, the peaks lie just below 2 ** 14, where float16 has the most room below."""
    _, exponents = np.frexp(peaks)
    powers = np.ldexp(np.float32(1), exponents - 14)
    return np.asarray(np.maximum(powers, np.finfo(np.float32).smallest_subnormal))


def _to_float16(panel: Array, peaks: Array) -> dict[str, Array]:
    scales = _powers_of_two(peaks)
    return {"values": (panel / scales).astype(np.float16), "scales": scales}


def _to_int8(panel: Array, peaks: Array) -> dict[str, Array]:
    scales = peaks / 127
    values = np.rint(_divide(panel, scales)).clip(-127, 127)
    return {"values": values.astype(np.int8), "scales": scales}


def _to_int4(panel: Array, peaks: Array) -> dict[str, Array]:
    groups = panel.reshape(-1, GROUP, PANEL)
    sizes = np.abs(groups).max(1)
    fits = ((sizes == 0) | ((sizes >= 2.0**-10) & (sizes <= 2.0**14))).all(0)
    column_scales = np.where(fits, np.float32(1), _powers_of_two(peaks))
    by_group = _fit_lines(groups / column_scales)
    arrays = {name: array.reshape(-1, PANEL) for name, array in by_group.items()}
    return arrays | {"column_scales": column_scales}


def _fit_lines(groups: Array) -> dict[str, Array]:
    """Starts from each group's range, then rounds and refits its line by least squares in turn."""

    def rounded(scales: Array, offsets: Array) -> Array:
        return np.rint(_divide(groups - offsets, scales)).clip(0, 15)

    def mean(values: Array) -> Array:
        return np.asarray(values.mean(1, keepdims=True))

    offsets = groups.min(1, keepdims=True)
    scales = (groups.max(1, keepdims=True) - offsets) / 15
    for _ in range(2):
        values = rounded(scales, offsets)
        centred = values - mean(values)
        scales = _divide(mean(centred * groups), mean(centred * centred))
        offsets = mean(groups) - scales * mean(values)
    scales, offsets = scales.astype(np.float16), (offsets + 8 * scales).astype(np.float16)
    values = rounded(scales, offsets - 8 * scales.astype(np.float32))
    low, high = np.split(values.astype(np.uint8), 2, 1)
    return {"values": low | high << 4, "scales": scales, "offsets": offsets}


_BY_COLUMN, _BY_GROUP = Field("float32", None), Field("float16", GROUP)
_FORMATS = (
    WeightFormat("f32", bits=32),
    WeightFormat(
        "f16",
        bits=16,
        quantise_panel=_to_float16,
        fields={"values": Field("float16", 1), "scales": _BY_COLUMN},
        holds_infinity=True,
    ),
    WeightFormat(
        "int8",
        bits=8,
        quantise_panel=_to_int8,
        fields={"values": Field("int8", 1), "scales": _BY_COLUMN},
    ),
    WeightFormat(
        "int4",
        bits=4,
        quantise_panel=_to_int4,
        fields={
            "values": Field("uint8", 2),
            "scales": _BY_GROUP,
            "offsets": _BY_GROUP,
            "column_scales": _BY_COLUMN,
        },
        depth_multiple=GROUP,
        finer="int8",
    ),
)
WEIGHT_FORMATS = {each.name: each for each in _FORMATS}


def quantise(matrix: Array, bits: int) -> Packed:
    """Packs [depth, columns] for `matmul`. Four bits cost five, with their scales and offsets."""
    for weight_format in _FORMATS:
        if weight_format.bits == bits and weight_format.quantise_panel:
            return quantise_as(matrix, weight_format)
    raise ValueError(f"weights have 4, 8 or 16 bits, not {bits}")


def quantise_as(matrix: Array, weight_format: WeightFormat) -> Packed:
    bits, multiple = weight_format.bits, weight_format.depth_multiple
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"the shape {matrix.shape} is not [depth, columns]")
    if len(matrix) % multiple:
        raise ValueError(f"{bits} bits need a depth that {multiple} divides, not {len(matrix)}")

    def quantise_panel(first: int) -> dict[str, Array]:
        """A panel at a time stays in the cache."""
        (panel,) = cut_into_panels(matrix[:, first : first + PANEL])
        finite = np.isfinite(panel)
        if not (weight_format.holds_infinity or finite.all()):
            raise ValueError(f"a weight is not finite, which {bits} bits cannot hold")
        peaks = np.abs(panel).max(0, keepdims=True, where=finite, initial=0)
        if float(peaks.max()) > float(np.finfo(np.float32).max):
            raise ValueError(f"the weight {peaks.max():.3g} is too large for a scale in float32")
        assert weight_format.quantise_panel
        return weight_format.quantise_panel(
            panel.astype(np.float32, copy=False), peaks.astype(np.float32)
        )

    panels = [quantise_panel(first) for first in range(0, matrix.shape[1], PANEL)]
    arrays = {name: np.stack([panel[name] for panel in panels]) for name in weight_format.fields}
    return Packed(matrix.shape[1], **arrays)
