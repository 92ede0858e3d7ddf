"""Chooses the format of each constant matrix. All such policy is here."""

import torch
from torch import Tensor
from torch.fx import Node

from ...kernels.weight_formats import WEIGHT_FORMATS, WeightFormat
from .context import Context

UNQUANTISED = WEIGHT_FORMATS["f32"]
_MOST_NARROW_COLUMNS = 512
_LEAST_ELEMENTS = 1 << 14  # of a table or a convolution that is worth its error


def choose_format(matrix: Tensor, wanted: WeightFormat, *, chooses_words: bool) -> WeightFormat:
    """`matrix` is [depth, columns]. The layer that chooses the words loses the most by few bits."""
    if not matrix.numel() or (wanted.name == "f16" and matrix.dtype == torch.float16):
        return UNQUANTISED
    depth, columns = matrix.shape
    # Such as the keys and values that heads share: few bytes, and a large part of the error.
    is_narrow = columns <= min(depth // 2, _MOST_NARROW_COLUMNS)
    if wanted.finer and (chooses_words or is_narrow or depth % wanted.depth_multiple):
        return WEIGHT_FORMATS[wanted.finer]
    return wanted


def choose_plain_format(weight: Tensor, wanted: WeightFormat) -> WeightFormat:
    """For an embedding or a convolution, whose kernels take one scale for each row or output."""
    is_wider = weight.dtype.is_floating_point and weight.dtype.itemsize * 8 > wanted.bits
    if weight.numel() < _LEAST_ELEMENTS or not is_wider:
        return UNQUANTISED
    return WEIGHT_FORMATS[wanted.finer or wanted.name]


def is_output_layer(matmul: Node, matmuls: list[Node], context: Context) -> bool:
    """The last matrix multiplication of a whole model is taken for the one that chooses words."""
    return matmul is matmuls[-1] and not context.is_repeated_layer
