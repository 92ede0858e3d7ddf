"""A part that repeats with other weights, such as a layer, is lowered once and then copied.

A graph calls part `index` as `torch.ops.triton_riscv.part(index, inputs)`. The inputs are
contiguous, and the one result is like the first of them.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sympy
import torch

from ..errors import CompileError
from ..kernels.operands import Tensor
from .program import Buffer, Program, Size, View

_library = torch.library.Library("triton_riscv", "FRAGMENT")
_library.define("part(int index, Tensor[] inputs) -> Tensor")
torch.library.register_fake(
    "triton_riscv::part", lambda _, inputs: inputs[0].new_empty(inputs[0].shape), lib=_library
)
CALL = torch.ops.triton_riscv.part.default
_INLINED_ELEMENTS = 8  # Inductor writes so small a tensor into the code


class Part(NamedTuple):
    exported: Any
    """That of the first part of its kind."""
    tensors: Mapping[str, Tensor]
    """Its own weights and state, by their names there."""


def tensors_of(exported: Any) -> dict[str, Tensor]:
    held = {**exported.state_dict, **exported.constants}
    specs = exported.graph_signature.input_specs
    return {spec.target: held[spec.target] for spec in specs if spec.target is not None}


def kind_of(exported: Any) -> str:
    """Parts of one kind differ only in what their buffers hold."""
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
    program: Program, inputs: Sequence[View], counterpart: Callable[[Buffer], Buffer]
) -> Program:
    """The program on these inputs, with new scratch buffers and the counterparts of the others."""
    given = {own.buffer: view for own, view in zip(program.inputs, inputs, strict=True)}
    symbols = {
        own: size
        for view in program.inputs
        for own, size in zip(view.shape, given[view.buffer].shape, strict=True)
        if own in program.ranges
    }
    read = [stage.symbol for stage in program.stages if stage.symbol is not None]
    symbols |= {own: sympy.Dummy(own.name, **own.assumptions0) for own in read}

    @functools.cache
    def buffer(own: Buffer) -> Buffer:
        is_scratch = own.kind == "scratch"
        return replace(own, elements=size(own.elements)) if is_scratch else counterpart(own)

    def size(own: Size) -> Size:
        return own.xreplace(symbols) if hasattr(own, "xreplace") else own

    def sizes(own: Sequence[Size]) -> Any:
        return tuple(map(size, own))

    def value(own: Any) -> Any:
        if not isinstance(own, View):
            return size(own)
        start = given.get(own.buffer) or View(buffer(own.buffer), (), ())
        offset = start.offset + size(own.offset)
        return View(start.buffer, sizes(own.shape), sizes(own.strides), offset)

    for own, view in zip(program.inputs, inputs, strict=True):
        if sizes(own.shape) != view.shape:
            raise CompileError(f"a part for the shape {own.shape} is called with {view.shape}")
    launches = tuple(
        replace(
            each, arguments={k: value(v) for k, v in each.arguments.items()}, grid=sizes(each.grid)
        )
        for each in program.launches
    )
    outputs = tuple(map(value, program.outputs))
    stages = tuple(
        replace(each, when=size(each.when), symbol=size(each.symbol), source=value(each.source))
        for each in program.stages
    )
    return Program(tuple(inputs), outputs, launches, {}, sizes(program.conditions), stages)
