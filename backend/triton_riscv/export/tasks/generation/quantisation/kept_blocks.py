"""Finds GGUF's Q4_0 and Q8_0 blocks again in the weights that were loaded from them.

Loading reorders and transposes matrices, by rules that differ among models. But a block stays a
block, and float32 holds each of its weights exactly.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .....kernels.tiles import GROUP, PANEL

_FORMATS = {"q4_0": 4, "q8_0": 8}


class Blocks(NamedTuple):
    """A weight is its value times its group's scale, to the bit."""

    format: str
    bits: int
    values: Tensor
    """[depth, columns] int8."""
    scales: Tensor
    """[groups, columns] float16."""


def find_blocks(matrix: Tensor) -> Blocks | None:
    depth = len(matrix)
    if depth % GROUP:
        return None
    for name, bits in _FORMATS.items():
        values, scales = [], []
        for columns in matrix.split(PANEL, 1):
            if not (found := _factorise(columns.T.reshape(-1, GROUP), bits)):
                break
            values.append(found[0].view(-1, depth))
            scales.append(found[1].view(-1, depth // GROUP))
        else:
            by_row = (torch.cat(each).T.contiguous() for each in (values, scales))
            return Blocks(name, bits, *by_row)
    return None


def _factorise(groups: Tensor, bits: int) -> tuple[Tensor, Tensor] | None:
    """Tries each value that a group's largest weight could have, the usual ones first."""
    lowest, highest = -(1 << bits - 1), (1 << bits - 1) - 1
    values = torch.zeros(groups.shape, dtype=torch.int8)
    scales = torch.zeros(len(groups), dtype=torch.float16)
    peaks = groups.gather(1, groups.abs().argmax(1, keepdim=True))
    left = peaks[:, 0].nonzero()[:, 0]
    for place in (lowest, *range(highest, 0, -1)):
        if not len(left):
            break
        tried = (peaks[left] / place).half()
        whole = (groups[left] / tried).round().clamp(lowest, highest)
        fits = (whole * tried == groups[left]).all(1)
        values[left[fits]], scales[left[fits]] = whole[fits].to(torch.int8), tried[fits, 0]
        left = left[~fits]
    return None if len(left) else (values, scales)
