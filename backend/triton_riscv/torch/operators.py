"""Our kernels as operators in `torch.ops.triton_riscv`, which Inductor calls as they are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .. import kernels
from ..errors import InputError
from ..kernels import moving, sorting
from ..kernels.operands import Tensor, blocks, launching_with
from ..kernels.tiles import GROUP, PANEL

ours = torch.ops.triton_riscv
_library = torch.library.Library("triton_riscv", "DEF")
_EPILOGUE = "Tensor? bias, Tensor? scale, Tensor? shift, Tensor? residual, str? activation"
_WINDOW = "int[] stride, int[] padding, int[] dilation, int groups"
Function = Callable[..., Any]


class Operator(NamedTuple):
    function: Function
    dense: frozenset[int]
    """The arguments that must be contiguous."""


OPERATORS: dict[Any, Operator] = {}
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


@_launching(f"strided_matmul(Tensor a, Tensor b, {_EPILOGUE})", strided=(0, 1))
@_launching(f"matmul(Tensor a, Tensor b, {_EPILOGUE})", strided=(0,))
def _matmul(a: Tensor, b: Tensor, *epilogue: Any) -> Tensor:
    return kernels.matmul(a, b, **_finish(*epilogue))


@_launching("grouped_matmul(Tensor a, Tensor b, SymInt columns, Tensor ends)", strided=(0, 1))
def _grouped_matmul(a: Tensor, b: Tensor, columns: int, ends: Tensor) -> Tensor:
    return kernels.grouped_matmul(a, kernels.Packed(columns, b) if b.dim() == 4 else b, ends)


@_launching(
    "packed_matmul(Tensor a, int columns, Tensor values, Tensor? scales, Tensor? offsets, "
    f"Tensor? column_scales, {_EPILOGUE})",
    strided=(0,),
)
def _packed_matmul(
    a: Tensor, columns: int, values: Tensor, scales: Tensor | None, offsets: Tensor | None,
    column_scales: Tensor | None, *epilogue: Any,
) -> Tensor:  # fmt: skip
    weights = kernels.Packed(columns, values, scales, offsets, column_scales)
    return kernels.matmul(a, weights, **_finish(*epilogue))


@_launching(
    f"convolution(Tensor x, Tensor weights, int? columns, int[] size, {_WINDOW}, {_EPILOGUE})"
)
def _convolution(x: Tensor, weights: Tensor, columns: int | None, size: Any, *rest: Any) -> Tensor:
    weights = weights if columns is None else kernels.Packed(columns, weights)
    return kernels.convolution(x, weights, size=size, **_window(*rest[:4]), **_finish(*rest[4:]))


@_launching(
    f"winograd_convolution(Tensor x, Tensor points, Tensor taps, int[] padding, {_EPILOGUE})"
)
def _winograd(x: Tensor, points: Tensor, taps: Tensor, padding: Any, *epilogue: Any) -> Tensor:
    packed = kernels.Packed(int(taps.shape[0]), points, taps=taps)
    return kernels.winograd_convolution(x, packed, padding=padding, **_finish(*epilogue))


@_launching(
    f"transposed_convolution(Tensor x, Tensor weights, Tensor? bias, SymInt[] out_size, {_WINDOW})"
)
def _transposed(x: Tensor, weights: Tensor, bias: Tensor, out_size: Any, *window: Any) -> Tensor:
    return kernels.transposed_convolution(x, weights, out_size, bias=bias, **_window(*window))


@_launching(f"convolution_weight_gradient(Tensor x, Tensor gradient, int[] size, {_WINDOW})")
def _weight_gradient(x: Tensor, gradient: Tensor, size: Any, *window: Any) -> Tensor:
    return kernels.convolution_weight_gradient(x, gradient, size, **_window(*window))


@_launching(
    "attention(Tensor q, Tensor k, Tensor v, Tensor? mask, bool causal, float? scale)",
    strided=(0, 1, 2, 3),
)
def _attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, causal: bool, scale: Any) -> Tensor:
    mask = None if mask is None else mask.expand(*q.shape[:3], k.shape[2])
    return kernels.attention(q, k, v, mask=mask, causal=causal, scale=scale)


@_launching(
    "cached_attention(Tensor q, Tensor k, Tensor v, Tensor positions, float scale, int window=0)",
    strided=(0, 1, 2, 3),
)
def _cached_attention(
    q: Tensor, k: Tensor, v: Tensor, positions: Tensor, scale: float, window: int = 0
) -> Tensor:
    return kernels.attention(q, k, v, positions=positions, scale=scale, window=window)


_launching("sorted_places(Tensor x, SymInt kept, bool descending)")(sorting.sorted_places)
_launching("scatter_rows(Tensor base, Tensor places, Tensor rows, str how)")(moving.scatter_rows)


@_launching("same_bits(Tensor x, ScalarType dtype)")
def _same_bits(x: Tensor, dtype: torch.dtype) -> Tensor:
    last = [size * x.itemsize // dtype.itemsize for size in x.shape[-1:]]
    out = x.new_empty((*x.shape[:-1], *last), dtype=dtype)
    return moving.copy_bits(out, x, out.numel())


def _finish(*epilogue: Any) -> dict[str, Any]:
    return dict(zip(("bias", "scale", "shift", "residual", "activation"), epilogue, strict=True))


def _window(stride: Any, padding: Any, dilation: Any, groups: int) -> dict[str, Any]:
    return {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}


def _pack(matrix: Tensor) -> Tensor:
    # NumPy has no bfloat16, and packing only moves elements.
    plain = matrix.view(torch.int16) if matrix.dtype == torch.bfloat16 else matrix
    return torch.from_numpy(kernels.pack(plain.detach().numpy()).values).view(matrix.dtype)


def _pack_winograd(weights: Tensor, tile: int) -> list[Tensor]:
    packed = kernels.pack_winograd(weights.detach().numpy(), tile)
    return [torch.from_numpy(packed.values), torch.from_numpy(packed.taps)]


def _quantise(matrix: Tensor, bits: int) -> list[Tensor]:
    """A panel at a time, so that a narrow type is never widened whole."""
    wide = torch.promote_types(matrix.dtype, torch.float32)
    results = _quantised_shapes(matrix, bits)
    for at, columns in enumerate(matrix.detach().split(PANEL, 1)):
        try:
            _, *parts = kernels.quantise(columns.to(wide).numpy(), bits)
        except ValueError as error:
            inputs, outputs = matrix.shape
            raise InputError(
                f"cannot quantise a layer of {inputs} inputs and {outputs} outputs: {error}"
            ) from None
        made = [part for part in parts if part is not None]
        for result, part in zip(results, made, strict=True):
            result[at] = torch.from_numpy(part[0])
    return results


def _panels(matrix: Tensor, rows: int, dtype: Any = None) -> Tensor:
    *batch, _, columns = matrix.shape
    return matrix.new_empty((*batch, blocks(columns, PANEL), rows, PANEL), dtype=dtype)


def _winograd_shapes(weights: Tensor, tile: int) -> list[Tensor]:
    *size, inputs, outputs = weights.shape
    points = weights.new_empty(((tile + 2) ** 2 + 1, blocks(outputs, PANEL), inputs, PANEL))
    return [points, weights.new_empty((outputs, *size, inputs))]


def _quantised_shapes(matrix: Tensor, bits: int) -> list[Tensor]:
    by_column = _panels(matrix, 1, torch.float32)
    if bits > 4:
        return [_panels(matrix, len(matrix), torch.int8 if bits == 8 else torch.float16), by_column]
    by_group = [_panels(matrix, len(matrix) // GROUP, torch.float16) for _ in range(2)]
    return [_panels(matrix, len(matrix) // 2, torch.uint8), *by_group, by_column]


def _packing(schema: str, function: Function, shape_only: Function) -> Any:
    name = _library.define(schema)
    _library.impl(name, function, "CPU")
    torch.library.register_fake(f"triton_riscv::{name}", shape_only, lib=_library)
    return getattr(ours, name).default


PACKING = (
    _packing("pack(Tensor matrix) -> Tensor", _pack, lambda b: _panels(b, b.shape[-2])),
    _packing(
        "pack_winograd(Tensor weights, int tile) -> Tensor[]", _pack_winograd, _winograd_shapes
    ),
    _packing("quantise(Tensor matrix, int bits) -> Tensor[]", _quantise, _quantised_shapes),
)
"""These take constants only, and never stay in a graph."""
