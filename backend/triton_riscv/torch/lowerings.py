"""ATen's products, convolutions and attention in terms of our operators. These are traced."""

from typing import Any

import torch
import torch.nn.functional as F

from ..kernels.operands import Tensor
from ..kernels.tiles import GROUP, PANEL, ROWS, UNROLLED_TAPS
from .epilogues import ADD, merge_channels
from .operators import ours

FORMATS = ("f32", "f16", "int8", "int4")
"""Of constant matrices. The first leaves them in the type that they have."""
_LEAST_WINOGRAD_CHANNELS = 16  # below that, the transforms cost more than they save
_LARGE_IMAGE, _FEW_CHANNELS = 20, 128
_SHORT_RUN = 16
_NARROW = 512


def product(a: Tensor, b: Tensor, weights: str | None, epilogue: tuple[Any, ...]) -> Tensor:
    """`weights` is the format of `b`, if that is a constant."""
    by_channel, residual, activation = epilogue
    if residual is not None:
        residual = residual.reshape(*a.shape[:-1], b.shape[-1])
    finish = *merge_channels(by_channel), residual, activation
    if weights is not None:
        values, scales, offsets, column_scales = [*_packed(b, weights), None, None, None][:4]
        return ours.packed_matmul(a, b.shape[1], values, scales, offsets, column_scales, *finish)
    # Putting `b` in row order pays only if several programs read each element.
    rows = a.shape[-2]
    in_place = (isinstance(rows, int) and rows <= ROWS) or any(
        isinstance(step, int) and step == 0 for step in b.stride()
    )
    return (ours.strided_matmul if in_place else ours.matmul)(a, b, *finish)


def grouped_product(a: Tensor, b: Tensor, ends: Tensor, constant: bool) -> Tensor:
    """Each expert of a mixture multiplies its own stretch of rows."""
    out = ours.grouped_matmul(a, ours.pack(b) if constant else b, b.shape[2], ends)
    return torch.where(torch.arange(a.shape[0]).unsqueeze(1) < ends[-1], out, 0)


def _packed(matrix: Tensor, weights: str) -> list[Tensor]:
    if weights == "f32" or not matrix.numel():
        return [ours.pack(matrix)]
    if weights == "f16":
        is_half = matrix.dtype == torch.float16
        return [ours.pack(matrix)] if is_half else list(ours.quantise(matrix, 16))
    depth, columns = matrix.shape
    # Such as the keys and values that heads share: few bytes, and a large part of the error.
    is_narrow = columns <= min(depth // 2, _NARROW)
    bits = 4 if weights == "int4" and depth % GROUP == 0 and not is_narrow else 8
    return list(ours.quantise(matrix, bits))


def tied_embedding(table: Tensor, ids: Tensor, weights: str) -> Tensor:
    """Reads the rows from the packed matrix that a product needs anyway."""
    values, *scales = _packed(table.permute(1, 0), weights)
    # The last panel's filling is no word: such an id, or a negative one, must fail the index check.
    panel = torch.where((ids >= 0) & (ids < len(table)), ids // PANEL, len(values))
    rows = values[panel, :, ids % PANEL].to(table.dtype)
    return (rows * scales[0][panel, :, ids % PANEL]).to(table.dtype) if scales else rows


def _image(x: Tensor) -> Tensor:
    """From [batch, channels, (height,) width] to [batch, height, width, channels]."""
    return (x.unsqueeze(2) if x.dim() == 3 else x).permute(0, 2, 3, 1)


def _planes(image: Tensor, like: Tensor) -> Tensor:
    planes = image.permute(0, 3, 1, 2)
    return planes.squeeze(2) if like.dim() == 3 else planes


def _taps(weight: Tensor) -> Tensor:
    """From [outputs, inputs, (height,) width] to [height, width, inputs, outputs]."""
    return _image(weight).permute(1, 2, 3, 0)


def _swapped(weight: Tensor, groups: int) -> Tensor:
    """Exchanges the inputs and the outputs of each group."""
    return weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)


def _pair(values: Any, like: Tensor, down: int) -> list[int]:
    """One value stands for every axis, and a signal has the height 1."""
    return [down if like.dim() == 3 else int(values[0]), int(values[-1])]


def _window(x: Tensor, stride: Any, padding: Any, dilation: Any, groups: Any) -> tuple[Any, ...]:
    return _pair(stride, x, 1), _pair(padding, x, 0), _pair(dilation, x, 1), int(groups)


def convolution(
    x: Tensor, weight: Tensor, bias: Tensor, window: Any, constant: bool, epilogue: Any
) -> Tensor:
    by_channel, residual, activation = epilogue
    if bias is not None:
        by_channel = [(ADD, bias), *by_channel]
    epilogue = by_channel, None if residual is None else _image(residual), activation
    return _planes(_convolve(_image(x), _taps(weight), _window(x, *window), constant, epilogue), x)


def _convolve(image: Tensor, taps: Tensor, window: Any, constant: bool, epilogue: Any) -> Tensor:
    stride, padding, dilation, groups = window
    *size, inputs, outputs = map(int, taps.shape)
    plain = groups == 1 and stride == [1, 1]
    if plain and size == [1, 1] and padding == [0, 0]:
        flat = product(image.flatten(0, 2), taps[0, 0], "f32" if constant else None, epilogue)
        return flat.unflatten(0, image.shape[:3])
    by_channel, residual, activation = epilogue
    finish = *merge_channels(by_channel), residual, activation
    if (
        (constant and plain and size == [3, 3] and dilation == [1, 1])
        and min(inputs, outputs) >= _LEAST_WINOGRAD_CHANNELS
        and image.dtype == torch.float32
    ):
        packed = ours.pack_winograd(taps, _winograd_tile(image, outputs))
        return ours.winograd_convolution(image, *packed, padding, *finish)
    # Without masks, a few weights stay in registers; and a window's row is one run of memory.
    if inputs == 1 and outputs == groups and size[0] * size[1] <= UNROLLED_TAPS:
        image, padding = F.pad(image, (0, 0, *[padding[1]] * 2, *[padding[0]] * 2)), [0, 0]
    elif groups == 1 and inputs < _SHORT_RUN:
        image, padding = F.pad(image, (0, 0, *[padding[1]] * 2)), [padding[0], 0]
    columns = None
    if constant and groups == 1:
        taps, columns = ours.pack(taps.flatten(0, 2)), outputs
    elif constant:
        taps = taps.contiguous()
    return ours.convolution(image, taps, columns, size, stride, padding, dilation, groups, *finish)


def _winograd_tile(image: Tensor, outputs: int) -> int:
    """The larger tile has four times the weights, which only many pixels repay."""
    _, height, width, inputs = image.shape
    if isinstance(height * width, int):
        return 4 if min(height, width) >= _LARGE_IMAGE else 2
    return 4 if int(inputs) * outputs <= _FEW_CHANNELS**2 else 2


def transposed_convolution(
    x: Tensor, weight: Tensor, bias: Tensor, window: Any, extra: Any, constant: bool
) -> Tensor:
    stride, padding, dilation, groups = flat = _window(x, *window)
    image, taps = _image(x), _taps(_swapped(weight, groups))
    size = [
        (image.shape[1 + axis] - 1) * stride[axis] - 2 * padding[axis] + 1
        + dilation[axis] * (taps.shape[axis] - 1) + _pair(extra, x, 0)[axis]
        for axis in (0, 1)
    ]  # fmt: skip
    taps = taps.contiguous() if constant else taps
    return _planes(ours.transposed_convolution(image, taps, bias, size, *flat), x)


def convolution_backward(
    gradient: Tensor, x: Tensor, weight: Tensor, window: Any, transposed: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the gradients of the input, the weight and the bias."""
    flat, size = _window(x, *window), [int(n) for n in _taps(weight).shape[:2]]
    image, after = _image(x), _image(gradient)
    if transposed:
        wider = _convolve(after, _taps(weight), flat, False, ([], None, None))
        of_image = wider[:, : image.shape[1], : image.shape[2]]
        of_taps = ours.convolution_weight_gradient(after, image, size, *flat)
    else:
        taps = _taps(_swapped(weight, flat[3]))
        of_image = ours.transposed_convolution(after, taps, None, image.shape[1:3], *flat)
        of_taps = ours.convolution_weight_gradient(image, after, size, *flat)
    return _planes(of_image, x), _planes(of_taps.permute(3, 0, 1, 2), x), after.sum((0, 1, 2))
