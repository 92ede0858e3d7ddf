"""A layer that repeats with other weights is lowered once, and then copied.

A graph calls layer `index` as `CALL_LAYER(index, inputs)`. The inputs are contiguous, and the one
result is like the first of them.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy
from torch import Tensor
from torch.export import ExportedProgram

from ...errors import CompileError
from ...model_ir.ir import Argument, Buffer, Function, View
from ...model_ir.sizes import Size, substitute

_INLINED_ELEMENTS = 8  # Inductor writes so small a tensor into the code


class RepeatedLayer(NamedTuple):
    exported: ExportedProgram
    """That of the first layer of its kind."""
    tensors: Mapping[str, Tensor]
    """Its own weights and state, by their names there."""


def tensors_of(exported: ExportedProgram) -> dict[str, Tensor]:
    held = {**exported.state_dict, **exported.constants}
    specs = exported.graph_signature.input_specs
    return {spec.target: held[spec.target] for spec in specs if spec.target is not None}


def kind_of(exported: ExportedProgram) -> str:
    """Layers of one kind differ only in what their buffers hold."""
    first: dict[int, str] = {}
    tensors = [
        (name, first.setdefault(t.data_ptr(), name), t.dtype, t.shape, t.stride())
        + ((t.tolist(),) if t.numel() <= _INLINED_ELEMENTS else ())
        for name, t in tensors_of(exported).items()
    ]
    inputs = [node.meta["val"] for node in exported.graph.find_nodes(op="placeholder")]
    graphs = [m.code for m in exported.graph_module.modules() if hasattr(m, "code")]
    return repr((graphs, inputs, tensors))


def copied(
    function: Function, inputs: Sequence[View], counterpart: Callable[[Buffer], Buffer]
) -> Function:
    """The function on these inputs, with new scratch buffers and the counterparts of the others."""
    given = {own.buffer: view for own, view in zip(function.inputs, inputs, strict=True)}
    symbols = {
        own: size
        for view in function.inputs
        for own, size in zip(view.shape, given[view.buffer].shape, strict=True)
        if own in function.ranges
    }
    read = [segment.symbol for segment in function.segments if segment.symbol is not None]
    symbols |= {own: sympy.Dummy(own.name, **own.assumptions0) for own in read}

    @functools.cache
    def buffer(own: Buffer) -> Buffer:
        is_scratch = own.kind == "scratch"
        return replace(own, elements=size(own.elements)) if is_scratch else counterpart(own)

    def size(own: Size) -> Size:
        return substitute(own, symbols)

    def sizes(own: Sequence[Size]) -> tuple[Size, ...]:
        return tuple(map(size, own))

    def moved(own: View) -> View:
        start = given.get(own.buffer) or View(buffer(own.buffer), (), ())
        offset = start.offset + size(own.offset)
        return View(start.buffer, sizes(own.shape), sizes(own.strides), offset)

    def value(own: Argument) -> Argument:
        if isinstance(own, float):
            return own
        return moved(own) if isinstance(own, View) else size(own)

    for own, view in zip(function.inputs, inputs, strict=True):
        if sizes(own.shape) != view.shape:
            raise CompileError(f"a layer for the shape {own.shape} is called with {view.shape}")
    launches = tuple(
        replace(
            each, arguments={k: value(v) for k, v in each.arguments.items()}, grid=sizes(each.grid)
        )
        for each in function.launches
    )
    outputs = tuple(map(moved, function.outputs))
    segments = tuple(
        replace(
            each,
            when=size(each.when),
            symbol=symbols.get(each.symbol),
            source=each.source and moved(each.source),
        )
        for each in function.segments
    )
    return Function(tuple(inputs), outputs, launches, {}, sizes(function.conditions), segments)
