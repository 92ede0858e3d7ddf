"""The formats of constant weights, made from NumPy arrays.

A matrix [depth, columns] is cut into panels of `PANEL` columns, so that a program reads one run of
memory. The last panel is filled up with zeros.
"""

from typing import Any, NamedTuple

import numpy as np

from .operands import Tensor, blocks
from .tiles import GROUP, PANEL
from .transforms import transform


class Packed(NamedTuple):
    """A weight is its value, or `value * scale` if there are scales.

    With four bits it is `((value - 8) * scale + offset) * column_scale`.
    """

    columns: int
    values: Tensor
    """[..., panels, depth, 64] floats or int8, or [panels, depth / 2, 64] uint8 for four bits.

    There, row `r` of a group's 16 holds the group's rows `r` (low bits) and `r + 16` (high bits).
    """
    scales: Tensor | None = None
    """With 8 or 16 bits [panels, 1, 64] float32, and with 4 [panels, depth / 32, 64] float16."""
    offsets: Tensor | None = None
    """Like `scales`, for four bits only."""
    column_scales: Tensor | None = None
    """[panels, 1, 64] float32, for four bits only. It is 1 where float16 holds a column's range."""
    taps: Tensor | None = None
    """[outputs, 3, 3, inputs], for Winograd's convolution only: the weights as they were."""


def _panels(matrix: Any) -> Any:
    *batch, depth, columns = matrix.shape
    panels = blocks(columns, PANEL)
    if columns % PANEL:
        matrix = np.pad(matrix, [(0, 0)] * (matrix.ndim - 1) + [(0, -columns % PANEL)])
    return matrix.reshape(*batch, depth, panels, PANEL).swapaxes(-2, -3).copy()


def pack(matrix: Any) -> Packed:
    """Packs [..., depth, columns] for `matmul`, with no change of value."""
    return Packed(matrix.shape[-1], _panels(matrix))


def least_peak(dtype: str) -> float:
    """A smaller pixel or tap but 0 counts as this in a bound, whose squares could else vanish."""
    return 2.0**-3 if dtype == "float16" else 2.0**-31


def pack_winograd(weights: Any, tile: int = 2) -> Packed:
    """Transforms and packs [3, 3, inputs, outputs] for `winograd_convolution`.

    After a matrix for each point comes one of the largest taps' squares, which bounds the errors.
    """
    if weights.ndim != 4 or weights.shape[:2] != (3, 3):
        raise ValueError(f"the weights' shape is {weights.shape}, not (3, 3, inputs, outputs)")
    spread, taps = transform(tile).weights, weights.reshape(9, -1)
    peaks = np.abs(taps).max(0)
    peaks = np.where(peaks == 0, peaks, np.maximum(peaks, least_peak(weights.dtype.name)))
    with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is computed directly
        points = (np.kron(spread, spread) @ taps).astype(weights.dtype)
        matrices = np.vstack([points, peaks * peaks])
    packed = pack(matrices.reshape(len(matrices), *weights.shape[2:]))
    return packed._replace(taps=np.moveaxis(weights, 3, 0).copy())


def quantise(matrix: Any, bits: int) -> Packed:
    """Packs [depth, columns] for `matmul`. Four bits cost five, with their scales and offsets."""
    formats = {4: _four_bits, 8: _eight_bits, 16: _sixteen_bits}
    if bits not in formats:
        raise ValueError(f"weights have 4, 8 or 16 bits, not {bits}")
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"the shape {matrix.shape} is not [depth, columns]")
    if bits == 4 and len(matrix) % GROUP:
        raise ValueError(f"four bits need a depth that {GROUP} divides, not {len(matrix)}")

    def quantise_panel(first: int) -> tuple[Any, ...]:
        """A panel at a time stays in the cache."""
        (panel,) = _panels(matrix[:, first : first + PANEL])
        finite = np.isfinite(panel)
        if bits < 16 and not finite.all():
            raise ValueError(f"a weight is not finite, which {bits} bits cannot hold")
        peaks = np.abs(panel).max(0, keepdims=True, where=finite, initial=0)
        if float(peaks.max()) > float(np.finfo(np.float32).max):
            raise ValueError(f"the weight {peaks.max():.3g} is too large for a scale in float32")
        return formats[bits](panel.astype(np.float32, copy=False), peaks.astype(np.float32))

    parts = zip(*map(quantise_panel, range(0, matrix.shape[1], PANEL)), strict=True)
    return Packed(matrix.shape[1], *map(np.stack, parts))


def _divide(a: Any, b: Any) -> Any:
    """A group of equal weights has the scale 0, and then any value will do."""
    return a / np.where(b == 0, np.float32(np.inf), b)


def _powers_of_two(peaks: Any) -> Any:
    """Divided by these, the peaks lie just below 2 ** 14, where float16 has the most room below."""
    _, exponents = np.frexp(peaks)
    powers = np.ldexp(np.float32(1), exponents - 14)
    return np.maximum(powers, np.finfo(np.float32).smallest_subnormal)


def _sixteen_bits(panel: Any, peaks: Any) -> tuple[Any, ...]:
    scales = _powers_of_two(peaks)
    return (panel / scales).astype(np.float16), scales


def _eight_bits(panel: Any, peaks: Any) -> tuple[Any, ...]:
    scales = peaks / 127
    return np.rint(_divide(panel, scales)).clip(-127, 127).astype(np.int8), scales


def _four_bits(panel: Any, peaks: Any) -> tuple[Any, ...]:
    groups = panel.reshape(-1, GROUP, PANEL)
    sizes = np.abs(groups).max(1)
    fits = ((sizes == 0) | ((sizes >= 2.0**-10) & (sizes <= 2.0**14))).all(0)
    column_scales = np.where(fits, np.float32(1), _powers_of_two(peaks))
    parts = _fit_lines(groups / column_scales)
    return *(part.reshape(-1, PANEL) for part in parts), column_scales


def _fit_lines(groups: Any) -> tuple[Any, ...]:
    """Starts from each group's range, then rounds and refits its line by least squares in turn."""

    def rounded(scales: Any, offsets: Any) -> Any:
        return np.rint(_divide(groups - offsets, scales)).clip(0, 15)

    def mean(values: Any) -> Any:
        return values.mean(1, keepdims=True)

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
    return low | high << 4, scales, offsets
