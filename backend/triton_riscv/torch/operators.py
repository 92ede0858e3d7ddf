"""Our kernels as operators in `torch.ops.triton_riscv`, which Inductor calls as they are."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload

from .. import kernels
from ..errors import InputError
from ..kernels import copying, sorting
from ..kernels.convolutions import windows
from ..kernels.operands import blocks, launching_with
from ..kernels.tiles import PANEL
from ..kernels.weight_formats import WEIGHT_FORMATS, quantise_as
from .weight_rounding import balance_taps, mean_sums

ours = torch.ops.triton_riscv
_library = torch.library.Library("triton_riscv", "DEF")
_FINISH = "Tensor? bias, Tensor? scale, Tensor? shift, Tensor? residual, str? activation"
_WINDOW = "int[] stride, int[] padding, int[] dilation, int groups"
Function = Callable[..., Any]


class Operator(NamedTuple):
    function: Function
    dense: frozenset[int]
    """The arguments that must be contiguous."""


OPERATORS: dict[OpOverload, Operator] = {}
"""Those that launch kernels."""


def _launching(schema: str, *, strided: tuple[int, ...] = ()) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        name = _library.define(f"{schema} -> Tensor")
        dense = frozenset(range(schema.count(",") + 1)) - frozenset(strided)

        def shape_only(*arguments: Any) -> Tensor:
            # Asking whether an operand is contiguous could add a guard.
            operands = [
                value.new_empty(value.shape) if at in dense and torch.is_tensor(value) else value
                for at, value in enumerate(arguments)
            ]
            with launching_with(lambda *_: None):
                return function(*operands)

        _library.impl(name, function, "CPU")
        torch.library.register_fake(f"triton_riscv::{name}", shape_only, lib=_library)
        OPERATORS[getattr(ours, name).default] = Operator(function, dense)
        return function

    return register


class Finish(NamedTuple):
    """What a kernel does with its sums: `activation((sums + bias) * scale + shift + residual)`."""

    bias: Tensor | None = None
    scale: Tensor | None = None
    shift: Tensor | None = None
    residual: Tensor | None = None
    activation: str | None = None


class Window(NamedTuple):
    """How a convolution moves over its input."""

    stride: Sequence[int]
    padding: Sequence[int]
    dilation: Sequence[int]
    groups: int


class Grid(NamedTuple):
    """The integers from `low` to `high` stand for `(integer - zero) * step`."""

    step: float
    zero: int
    low: int
    high: int
    dtype: torch.dtype


class Observed(NamedTuple):
    """What a calibration found of a convolution's input."""

    grid: Grid
    means: list[float]
    """Of each channel."""


@_launching(f"strided_matmul(Tensor a, Tensor b, {_FINISH})", strided=(0, 1))
@_launching(f"matmul(Tensor a, Tensor b, {_FINISH})", strided=(0,))
def _matmul(a: Tensor, b: Tensor, *finish: Any) -> Tensor:
    return kernels.matmul(a, b, **Finish(*finish)._asdict())


_launching("integer_matmul(Tensor a, Tensor b)", strided=(0, 1))(kernels.integer_matmul)


@_launching("grouped_matmul(Tensor a, Tensor b, SymInt columns, Tensor ends)", strided=(0, 1))
def _grouped_matmul(a: Tensor, b: Tensor, columns: int, ends: Tensor) -> Tensor:
    return kernels.grouped_matmul(a, kernels.Packed(columns, b) if b.dim() == 4 else b, ends)


@_launching(
    "packed_matmul(Tensor a, int columns, Tensor values, Tensor? scales, Tensor? offsets, "
    f"Tensor? column_scales, bool integers, {_FINISH})",
    strided=(0,),
)
def _packed_matmul(
    a: Tensor, columns: int, values: Tensor, scales: Tensor | None, offsets: Tensor | None,
    column_scales: Tensor | None, integers: bool, *finish: Any,
) -> Tensor:  # fmt: skip
    weights = kernels.Packed(columns, values, scales, offsets, column_scales)
    return kernels.matmul(a, weights, integers=integers, **Finish(*finish)._asdict())


@_launching(
    "quantised_linear(Tensor a, int columns, Tensor values, Tensor? scales, Tensor? column_scales)",
    strided=(0,),
)
def _quantised_linear(
    a: Tensor, columns: int, values: Tensor, scales: Tensor | None, column_scales: Tensor | None
) -> Tensor:
    return kernels.matmul(a, kernels.Packed(columns, values, scales, column_scales=column_scales))


@_launching(
    "convolution(Tensor x, Tensor weights, Tensor? weight_scales, int? columns, int[] size, "
    f"{_WINDOW}, {_FINISH})"
)
def _convolution(
    x: Tensor, weights: Tensor, weight_scales: Tensor | None, columns: int | None, size: list[int],
    stride: list[int], padding: list[int], dilation: list[int], groups: int, *finish: Any,
    **integers: Any,
) -> Tensor:  # fmt: skip
    return kernels.convolution(
        x, weights if columns is None else kernels.Packed(columns, weights), size=size,
        stride=stride, padding=padding, dilation=dilation, groups=groups,
        weight_scales=weight_scales, **Finish(*finish)._asdict(), **integers,
    )  # fmt: skip


@_launching(
    f"integer_convolution(Tensor x, Tensor weights, int? columns, int[] size, {_WINDOW}, int zero, "
    f"ScalarType dtype, float residual_step, float low, float high, {_FINISH})"
)
def _integer_convolution(
    x: Tensor, weights: Tensor, columns: int | None, size: list[int], stride: list[int],
    padding: list[int], dilation: list[int], groups: int, zero: int, dtype: torch.dtype,
    residual_step: float, low: float, high: float, *finish: Any,
) -> Tensor:  # fmt: skip
    positions = windows.Window.of(size, stride, padding, dilation).positions(*x.shape[1:3])
    out = x.new_empty((x.shape[0], *positions, columns or weights.shape[3]), dtype=dtype)
    limits = () if dtype.is_floating_point else (low, high)
    return _convolution(
        x, weights, None, columns, size, stride, padding, dilation, groups, *finish,
        integers=kernels.Integers(zero, residual_step, *limits), out=out,
    )  # fmt: skip


@_launching(f"winograd_convolution(Tensor x, Tensor points, Tensor taps, int[] padding, {_FINISH})")
def _winograd(x: Tensor, points: Tensor, taps: Tensor, padding: list[int], *finish: Any) -> Tensor:
    packed = kernels.Packed(int(taps.shape[0]), points, taps=taps)
    return kernels.winograd_convolution(x, packed, padding=padding, **Finish(*finish)._asdict())


@_launching(
    f"transposed_convolution(Tensor x, Tensor weights, Tensor? bias, SymInt[] out_size, {_WINDOW})"
)
def _transposed(
    x: Tensor, weights: Tensor, bias: Tensor, out_size: tuple[int, int], *window: Any
) -> Tensor:
    return kernels.transposed_convolution(
        x, weights, out_size, bias=bias, **Window(*window)._asdict()
    )


@_launching(f"convolution_weight_gradient(Tensor x, Tensor gradient, int[] size, {_WINDOW})")
def _weight_gradient(x: Tensor, gradient: Tensor, size: list[int], *window: Any) -> Tensor:
    return kernels.convolution_weight_gradient(x, gradient, size, **Window(*window)._asdict())


@_launching(
    "attention(Tensor q, Tensor k, Tensor v, Tensor? mask, bool causal, float? scale)",
    strided=(0, 1, 2, 3),
)
def _attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool, scale: float | None
) -> Tensor:
    mask = None if mask is None else mask.expand(*q.shape[:3], k.shape[2])
    return kernels.attention(q, k, v, mask=mask, causal=causal, scale=scale)


# Its keys and values are dense: a head's then lie together, and not between the other heads'.
_launching(
    "long_attention(Tensor q, Tensor k, Tensor v, Tensor? mask, bool causal, float? scale)",
    strided=(0, 3),
)(_attention)


@_launching(
    "cached_attention(Tensor q, Tensor k, Tensor v, Tensor positions, float scale, int window=0, "
    "Tensor? k_scales=None, Tensor? v_scales=None, Tensor? bias=None)",
    strided=(0, 1, 2, 3, 8),
)
def _cached_attention(
    q: Tensor, k: Tensor, v: Tensor, positions: Tensor, scale: float, window: int = 0,
    k_scales: Tensor | None = None, v_scales: Tensor | None = None, bias: Tensor | None = None,
) -> Tensor:  # fmt: skip
    others: dict[str, Any] = {"k_scales": k_scales, "v_scales": v_scales, "mask": bias}
    return kernels.attention(q, k, v, positions=positions, scale=scale, window=window, **others)


_launching("sorted_places(Tensor x, SymInt kept, bool descending)")(sorting.sorted_places)
_launching("scatter_rows(Tensor base, Tensor places, Tensor rows, str how)")(copying.scatter_rows)


@_launching("same_bits(Tensor x, ScalarType dtype)")
def _same_bits(x: Tensor, dtype: torch.dtype) -> Tensor:
    last = [size * x.itemsize // dtype.itemsize for size in x.shape[-1:]]
    out = x.new_empty((*x.shape[:-1], *last), dtype=dtype)
    return copying.copy_bits(out, x, out.numel())


def _pack(matrix: Tensor) -> Tensor:
    # NumPy has no bfloat16, and packing only moves elements.
    plain = matrix.view(torch.int16) if matrix.dtype == torch.bfloat16 else matrix
    return torch.from_numpy(kernels.pack(plain.detach().numpy()).values).view(matrix.dtype)


def _pack_winograd(weights: Tensor, tile: int) -> list[Tensor]:
    packed = kernels.pack_winograd(weights.detach().numpy(), tile)
    return [torch.from_numpy(packed.values), torch.from_numpy(packed.taps)]


def _quantise(matrix: Tensor, name: str) -> list[Tensor]:
    """Gives the format's fields, a panel at a time so that no matrix is widened whole."""
    wide, weight_format = torch.promote_types(matrix.dtype, torch.float32), WEIGHT_FORMATS[name]
    results = _quantised_shapes(matrix, name)
    for at, columns in enumerate(matrix.detach().split(PANEL, 1)):
        try:
            panel = quantise_as(columns.to(wide).numpy(), weight_format)
        except ValueError as error:
            inputs, outputs = matrix.shape
            raise InputError(
                f"cannot quantise a layer of {inputs} inputs and {outputs} outputs: {error}"
            ) from None
        for result, field in zip(results, weight_format.fields, strict=True):
            result[at] = torch.from_numpy(getattr(panel, field)[0])
    return results


def _panels(matrix: Tensor, rows: int, dtype: torch.dtype | None = None) -> Tensor:
    *batch, _, columns = matrix.shape
    return matrix.new_empty((*batch, blocks(columns, PANEL), rows, PANEL), dtype=dtype)


def _winograd_shapes(weights: Tensor, tile: int) -> list[Tensor]:
    *size, inputs, outputs = weights.shape
    points = weights.new_empty(((tile + 2) ** 2 + 1, blocks(outputs, PANEL), inputs, PANEL))
    return [points, weights.new_empty((outputs, *size, inputs))]


def _quantised_shapes(matrix: Tensor, name: str) -> list[Tensor]:
    fields = WEIGHT_FORMATS[name].fields.values()
    return [_panels(matrix, each.rows(len(matrix)), getattr(torch, each.dtype)) for each in fields]


def _packing(schema: str, function: Function, shape_only: Function) -> OpOverload:
    name = _library.define(schema)
    _library.impl(name, function, "CPU")
    torch.library.register_fake(f"triton_riscv::{name}", shape_only, lib=_library)
    return getattr(ours, name).default


PACKING = (
    _packing("pack(Tensor matrix) -> Tensor", _pack, lambda b: _panels(b, b.shape[-2])),
    _packing(
        "pack_winograd(Tensor weights, int tile) -> Tensor[]", _pack_winograd, _winograd_shapes
    ),
    _packing("quantise(Tensor matrix, str format) -> Tensor[]", _quantise, _quantised_shapes),
    _packing(
        "balance_taps(Tensor taps) -> Tensor",
        balance_taps,
        lambda taps: taps.new_empty(taps.shape, dtype=torch.float64),
    ),
    _packing(
        "mean_sums(Tensor matrix, float[] means, int groups) -> Tensor",
        mean_sums,
        lambda matrix, *_: matrix.new_empty(matrix.shape[1], dtype=torch.float64),
    ),
)
"""These take constants only, and never stay in a graph."""

_GRID = "float step, int zero, int low, int high, ScalarType dtype"
_library.define(f"to_integers(Tensor x, {_GRID}) -> Tensor")
_library.define(f"from_integers(Tensor x, {_GRID}) -> Tensor")
torch.library.register_fake(
    "triton_riscv::to_integers", lambda x, *grid: torch.empty_like(x, dtype=grid[-1]), lib=_library
)
torch.library.register_fake(
    "triton_riscv::from_integers",
    lambda x, *_: torch.empty_like(x, dtype=torch.float32),
    lib=_library,
)

QUANTISED_LINEAR = ours.quantised_linear.default
"""A product with weights that were packed before tracing. It becomes a `packed_matmul`."""

_library.define("repeated_layer(int index, Tensor[] inputs) -> Tensor")
torch.library.register_fake(
    "triton_riscv::repeated_layer",
    lambda _, inputs: inputs[0].new_empty(inputs[0].shape),
    lib=_library,
)
CALL_LAYER = ours.repeated_layer.default
"""Stands for a layer that is lowered apart. See `importer/repeated_layers.py`."""
