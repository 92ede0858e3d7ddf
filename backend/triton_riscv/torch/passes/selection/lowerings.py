"""ATen's matrix multiplications and convolutions in terms of our operators. These are traced."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ....kernels.packing import Packed
from ....kernels.tiles import PANEL, ROWS, UNROLLED_TAPS, may_have_matrix_unit
from ....kernels.weight_formats import WEIGHT_FORMATS
from ...operators import Finish, Window, ours
from ..quantisation import UNQUANTISED
from .epilogues import ADD, Fused

_LEAST_WINOGRAD_CHANNELS = 16  # below that, the transforms cost more than they save
_LARGE_IMAGE, _FEW_CHANNELS = 20, 128
_SHORT_RUN = 16


def matmul(a: Tensor, b: Tensor, weight_format: str | None, fused: Fused) -> Tensor:
    """`b` has a format if it is a constant."""
    if weight_format is not None:
        return packed_matmul(a, _packed(b, weight_format), fused)
    finish = _finish(fused, a, b.shape[-1])
    # Putting `b` in row order pays only if several programs read each element.
    rows = a.shape[-2]
    in_place = (isinstance(rows, int) and rows <= ROWS) or any(
        isinstance(step, int) and step == 0 for step in b.stride()
    )
    return (ours.strided_matmul if in_place else ours.matmul)(a, b, *finish)


def packed_matmul(a: Tensor, b: Packed, fused: Fused) -> Tensor:
    arrays = b.values, b.scales, b.offsets, b.column_scales
    finish = _finish(fused, a, b.columns)
    return ours.packed_matmul(a, b.columns, *arrays, may_have_matrix_unit(), *finish)


def _finish(fused: Fused, a: Tensor, columns: int) -> Finish:
    if fused.residual is not None:
        fused = fused._replace(residual=fused.residual.reshape(*a.shape[:-1], columns))
    return fused.finish()


def grouped_matmul(a: Tensor, b: Tensor, ends: Tensor, constant: bool) -> Tensor:
    """Each expert of a mixture multiplies its own stretch of rows."""
    out = ours.grouped_matmul(a, ours.pack(b) if constant else b, b.shape[2], ends)
    return torch.where(torch.arange(a.shape[0]).unsqueeze(1) < ends[-1], out, 0)


def _packed(matrix: Tensor, weight_format: str) -> Packed:
    if not (fields := WEIGHT_FORMATS[weight_format].fields):
        return Packed(matrix.shape[1], ours.pack(matrix))
    arrays = ours.quantise(matrix, weight_format)
    return Packed(matrix.shape[1], **dict(zip(fields, arrays, strict=True)))


def embedding(table: Tensor, ids: Tensor, weight_format: str) -> Tensor:
    """Reads the rows from a packed matrix, which is the output layer's if the two are tied."""
    packed = _packed(table.permute(1, 0), weight_format)
    values: Tensor = packed.values
    scales: Tensor = packed.scales
    # The last panel's filling is no word: such an id, or a negative one, must fail the index check.
    panel = torch.where((ids >= 0) & (ids < len(table)), ids // PANEL, len(values))
    rows = values[panel, :, ids % PANEL].to(table.dtype)
    return rows if scales is None else (rows * scales[panel, :, ids % PANEL]).to(table.dtype)


def as_image(x: Tensor) -> Tensor:
    """From [batch, channels, (height,) width] to [batch, height, width, channels]."""
    return (x.unsqueeze(2) if x.dim() == 3 else x).permute(0, 2, 3, 1)


def as_planes(image: Tensor, like: Tensor) -> Tensor:
    planes = image.permute(0, 3, 1, 2)
    return planes.squeeze(2) if like.dim() == 3 else planes


def as_taps(weight: Tensor) -> Tensor:
    """From [outputs, inputs, (height,) width] to [height, width, inputs, outputs]."""
    return as_image(weight).permute(1, 2, 3, 0)


def _swapped(weight: Tensor, groups: int) -> Tensor:
    """Exchanges the inputs and the outputs of each group."""
    return weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1)


def _pair(values: Sequence[int], like: Tensor, down: int) -> list[int]:
    """One value stands for every axis, and a signal has the height 1."""
    return [down if like.dim() == 3 else int(values[0]), int(values[-1])]


def with_pairs(x: Tensor, window: Window) -> Window:
    """With two values for each."""
    stride, padding, dilation, groups = window
    return Window(_pair(stride, x, 1), _pair(padding, x, 0), _pair(dilation, x, 1), int(groups))


def convolution(
    x: Tensor, weight: Tensor, bias: Tensor, window: Window, weight_format: str | None, fused: Fused
) -> Tensor:
    """`weight` has a format if it is a constant."""
    if bias is not None:
        fused = fused._replace(by_channel=[(ADD, bias), *fused.by_channel])
    if fused.residual is not None:
        fused = fused._replace(residual=as_image(fused.residual))
    return as_planes(
        _convolve(as_image(x), as_taps(weight), with_pairs(x, window), weight_format, fused), x
    )


def _convolve(
    image: Tensor, taps: Tensor, window: Window, weight_format: str | None, fused: Fused
) -> Tensor:
    stride, padding, dilation, groups = window
    *size, inputs, outputs = map(int, taps.shape)
    plain = groups == 1 and stride == [1, 1]
    if plain and size == [1, 1] and padding == [0, 0]:
        flat = matmul(image.flatten(0, 2), taps[0, 0], weight_format, fused)
        return flat.unflatten(0, image.shape[:3])
    finish = fused.finish()
    if (
        (weight_format == UNQUANTISED.name and plain and size == [3, 3] and dilation == [1, 1])
        and min(inputs, outputs) >= _LEAST_WINOGRAD_CHANNELS
        and image.dtype == torch.float32
    ):
        packed = ours.pack_winograd(taps, _winograd_tile(image, outputs))
        return ours.winograd_convolution(image, *packed, padding, *finish)
    image, window = padded(image, taps, window, 0)
    columns = scales = None
    if weight_format == UNQUANTISED.name and groups > 1:
        taps = taps.contiguous()
    elif weight_format:
        _, values, scales, *_ = _packed(taps.flatten(0, 2), weight_format)
        scales = None if scales is None else without_panels(scales, outputs)[0].contiguous()
        if groups == 1:
            taps, columns = values, outputs
        else:
            taps = without_panels(values, outputs).reshape(taps.shape).contiguous()
    return ours.convolution(image, taps, scales, columns, size, *window, *finish)


def without_panels(packed: Tensor, columns: int) -> Tensor:
    return packed.transpose(0, 1).flatten(1)[:, :columns]


def padded(image: Tensor, taps: Tensor, window: Window, value: int) -> tuple[Tensor, Window]:
    """Without masks, a few weights stay in registers; and a window's row is one run of memory."""
    (down, across), (height, width, inputs, outputs) = window.padding, map(int, taps.shape)
    if inputs == 1 and outputs == window.groups and height * width <= UNROLLED_TAPS:
        widths, left = (0, 0, across, across, down, down), [0, 0]
    elif window.groups == 1 and inputs < _SHORT_RUN:
        widths, left = (0, 0, across, across, 0, 0), [down, 0]
    else:
        return image, window
    return F.pad(image, widths, value=value), window._replace(padding=left)


def _winograd_tile(image: Tensor, outputs: int) -> int:
    """The larger tile has four times the weights, which only many pixels repay."""
    _, height, width, inputs = image.shape
    if isinstance(height * width, int):
        return 4 if min(height, width) >= _LARGE_IMAGE else 2
    return 4 if int(inputs) * outputs <= _FEW_CHANNELS**2 else 2


def transposed_convolution(
    x: Tensor, weight: Tensor, bias: Tensor, window: Window, extra: Sequence[int], constant: bool
) -> Tensor:
    stride, padding, dilation, groups = flat = with_pairs(x, window)
    image, taps = as_image(x), as_taps(_swapped(weight, groups))
    size = [
        (image.shape[1 + axis] - 1) * stride[axis] - 2 * padding[axis] + 1
        + dilation[axis] * (taps.shape[axis] - 1) + _pair(extra, x, 0)[axis]
        for axis in (0, 1)
    ]  # fmt: skip
    taps = taps.contiguous() if constant else taps
    return as_planes(ours.transposed_convolution(image, taps, bias, size, *flat), x)


def convolution_backward(
    gradient: Tensor, x: Tensor, weight: Tensor, window: Window, transposed: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the gradients of the input, the weight and the bias."""
    flat, size = with_pairs(x, window), [int(n) for n in as_taps(weight).shape[:2]]
    image, after = as_image(x), as_image(gradient)
    if transposed:
        wider = _convolve(after, as_taps(weight), flat, None, Fused())
        of_image = wider[:, : image.shape[1], : image.shape[2]]
        of_taps = ours.convolution_weight_gradient(after, image, size, *flat)
    else:
        taps = as_taps(_swapped(weight, flat.groups))
        of_image = ours.transposed_convolution(after, taps, None, image.shape[1:3], *flat)
        of_taps = ours.convolution_weight_gradient(image, after, size, *flat)
    return as_planes(of_image, x), as_planes(of_taps.permute(3, 0, 1, 2), x), after.sum((0, 1, 2))
