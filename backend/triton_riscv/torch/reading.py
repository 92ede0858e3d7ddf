"""Follows Inductor's graph of allocations, views and calls, and notes each launch."""

import operator
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import sympy
import torch
from torch.fx import GraphModule, Node, map_arg
from triton.runtime.jit import mangle_type

from ..errors import InputError
from ..kernels.moving import copy_bits
from ..kernels.operands import Tensor, element, launching_with
from . import inductor, marks
from .operators import OPERATORS
from .parts import CALL
from .program import Buffer, Launch, Program, Size, Stage, View, is_float
from .store import Store

CallPart = Callable[[int, Sequence[View]], Program]
Parameter = tuple[Any, str]
"""Of one of the module's own kernels."""

_POINTERS = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"} | {
    "bool": "i1",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
}


def _size(value: Any) -> Size:
    if isinstance(value, Node):
        value = value.meta["val"]
    if not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        return value
    return int(value.node.expr) if value.node.expr.is_Integer else value.node.expr


def _sizes(values: Sequence[Any]) -> tuple[Size, ...]:
    return tuple(map(_size, values))


def _reach(shape: Sequence[Any], strides: Sequence[Any]) -> Size:
    shape, strides = _sizes(shape), _sizes(strides)
    if 0 in shape:
        return 0
    count = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    return count if isinstance(count, int) else count.expand()


class Reader:
    def __init__(
        self,
        wrapper: GraphModule,
        state: Sequence[View],
        store: Store,
        call_part: CallPart,
        varied: Collection[Parameter],
    ) -> None:
        """The graph takes the program's inputs, and then its state.

        Triton makes a constant of a 1, which a kernel need not expect of what `varied` before.
        """
        self.varying: set[Parameter] = set()
        self._varied = varied
        self.inputs: list[View] = []
        self.launches: list[Launch] = []
        self.stages: list[Stage] = []
        self.conditions: list[Any] = []
        self._store, self._call_part = store, call_part
        self._views: dict[Node, Any] = {}
        self._scratches = 0
        self._when = sympy.true
        placeholders = wrapper.graph.find_nodes(op="placeholder")
        for node in placeholders[: len(placeholders) - len(state)]:
            if not (value := node.meta["val"]).is_contiguous():
                raise InputError(f"example input {len(self.inputs)} is not contiguous")
            self.inputs.append(self._new(value, "input", f"input{len(self.inputs)}"))
        self.outputs = self._follow(wrapper, [*self.inputs, *state])

    def _follow(self, wrapper: GraphModule, inputs: Sequence[Any]) -> tuple[View, ...]:
        graph = wrapper.graph
        self._views.update(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))
        for node in graph.nodes:
            if node.op == "call_function":
                self._call(node)
            elif node.op == "get_attr" and node.users:
                value = getattr(wrapper, node.target)
                is_branch = isinstance(value, GraphModule)
                self._views[node] = value if is_branch else self._store.view(node.target, value)
        (results,) = graph.output_node().args
        results = results if isinstance(results, list | tuple) else [results]
        return tuple(self._operand(each) for each in results if each is not None)

    def _call(self, node: Node) -> None:
        if node.target is torch.empty_strided:
            self._views[node] = self._scratch(node.meta["val"])
        elif node.target is torch.as_strided:
            base, shape, strides, offset = node.args
            while base.target is torch.as_strided:
                base = base.args[0]
            # A branch's operand may itself lie inside a buffer.
            buffer, offset = self._views[base].buffer, self._views[base].offset + _size(offset)
            self._views[node] = View(buffer, _sizes(shape), _sizes(strides), offset)
        elif node.target is operator.getitem:
            self._views[node] = self._views[node.args[0]][node.args[1]]
        elif node.target is marks.read_number:
            self._begin_stage(self._when, node.meta["fixed"][0], self._operand(node.args[0]))
        elif node.target is marks.require:
            self.conditions.append(sympy.Or(~self._when, *node.meta["fixed"]))
        elif node.target is marks.branch:
            self._views[node] = self._branch(*map_arg(node.args, self._operand))
        elif node.target is marks.loop:
            self._views[node] = self._loop(*map_arg(node.args, self._operand))
        elif node.target is marks.launch:
            self._launch_own(*node.meta["fixed"], *map_arg(node.args, self._operand))
        elif node.target is CALL:
            (self._views[node],) = self._add(self._call_part(*map_arg(node.args, self._operand)))
        elif node.target in OPERATORS:
            self._views[node] = self._expand(node)
        elif call := inductor.kernel_call(node):
            kernel, signature, given, grid = call
            self._launch(kernel, signature, map_arg(given, self._operand), grid)

    def _begin_stage(self, when: Any, symbol: Any = None, source: View | None = None) -> None:
        self._when = when
        self.stages.append(Stage(len(self.launches), when, symbol, source))

    def _test(self, choice: Any) -> Any:
        if isinstance(choice, View):
            self._begin_stage(self._when, symbol := sympy.Dummy("choice", integer=True), choice)
            choice = symbol
        return sympy.Ne(choice, 0) if isinstance(choice, sympy.Expr | int) else choice

    def _fill(self, results: Sequence[View], sources: Sequence[View]) -> None:
        """Inductor has given each pair the same strides."""
        with launching_with(self._record):
            for out, source in zip(results, sources, strict=True):
                if out.buffer is not source.buffer:
                    copy_bits(out, source, _reach(out.shape, out.strides))

    def _branch(self, graphs: Any, operands: Any, results: list[View]) -> list[View]:
        outer, holds = self._when, self._test(operands[0])
        for wrapper, when in zip(graphs, (holds, ~holds), strict=True):
            self._begin_stage(outer & when)
            self._fill(results, self._follow(wrapper, operands[1:]))
        self._begin_stage(outer)
        return results

    def _loop(self, graphs: Any, operands: Any, results: list[View]) -> list[View]:
        (test, body), outer, top = graphs, self._when, len(self.stages)
        self._fill(results, operands[: len(results)])
        operands = [*results, *operands[len(results) :]]
        self._begin_stage(outer)
        self._begin_stage(outer & self._test(*self._follow(test, operands)))
        self._fill(results, self._follow(body, operands))
        self.stages.append(Stage(len(self.launches), self._when, back=len(self.stages) - top))
        self._begin_stage(outer)
        return results

    def _add(self, part: Program) -> tuple[View, ...]:
        self.stages += [
            replace(stage, first=stage.first + len(self.launches), when=stage.when & self._when)
            for stage in part.stages
        ]
        self.launches += part.launches
        self.conditions += part.conditions
        return part.outputs

    def _operand(self, node: Node) -> Any:
        return self._views[node] if node in self._views else _size(node)

    def _new(self, tensor: Tensor, kind: Any, name: str) -> View:
        buffer = Buffer(name, kind, tensor.dtype, _reach(tensor.shape, tensor.stride()))
        return View(buffer, _sizes(tensor.shape), _sizes(tensor.stride()))

    def _scratch(self, tensor: Tensor) -> View:
        self._scratches += 1
        return self._new(tensor, "scratch", f"scratch{self._scratches}")

    def _launch(
        self, kernel: Any, signature: dict[str, str], given: dict[str, Any], grid: Sequence[Any]
    ) -> None:
        constants = {name: given[name] for name, kind in signature.items() if kind == "constexpr"}
        arguments = {name: given[name] for name in signature if name not in constants}
        x, y, z = (*_sizes(grid), 1, 1)[:3]
        self.launches.append(Launch(kernel, signature, constants, arguments, (x, y, z)))

    def _launch_own(self, kernel: Any, fixed: Any, grid: Any, varying: Any) -> None:
        given = fixed | varying
        self.varying |= {(kernel, n) for n, size in given.items() if isinstance(size, sympy.Expr)}
        signature = {
            p.name: _type_in_python(p, given[p.name], varies=(kernel, p.name) in self._varied)
            for p in kernel.params
        }
        for name, kind in signature.items():
            if kind == "i32" and isinstance(given[name], sympy.Expr):
                self.conditions += [given[name] >= -(2**31), given[name] < 2**31]
        self._launch(kernel, signature, given, grid)

    def _record(self, kernel: Any, grid: Sequence[Any], given: dict[str, Any]) -> None:
        self._launch(kernel, {p.name: _type(p, given[p.name]) for p in kernel.params}, given, grid)

    def _expand(self, node: Node) -> View:
        """Calls one of our operators on tensors without data, and keeps its launches."""
        # Each operand gets a storage of its own, by which its views are traced back to it.
        origins: dict[Any, View] = {}

        def stand_in(operand: Node) -> Any:
            value = operand.meta["val"]
            if torch.is_tensor(value):
                value = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype)
                origins[value.untyped_storage()] = self._views[operand]
            return value

        def view(tensor: Tensor) -> View:
            storage = tensor.untyped_storage()
            if storage not in origins:
                origins[storage] = self._scratch(tensor)
            offset = origins[storage].offset + _size(tensor.storage_offset())
            return View(
                origins[storage].buffer, _sizes(tensor.shape), _sizes(tensor.stride()), offset
            )

        def record(kernel: Any, grid: Sequence[Any], arguments: dict[str, Any]) -> None:
            given = {k: view(v) if torch.is_tensor(v) else _size(v) for k, v in arguments.items()}
            self._record(kernel, grid, given)

        with node.meta["val"].fake_mode, launching_with(record):
            arguments, keywords = map_arg((node.args, node.kwargs), stand_in)
            return view(OPERATORS[node.target].function(*arguments, **keywords))


def _type(parameter: Any, value: Any) -> str:
    """Fixed strides become constants. Sizes do not, so that layers share a kernel."""
    if isinstance(value, View):
        return f"*{_POINTERS[element(value.buffer)]}"
    if parameter.is_constexpr or value is None:
        return "constexpr"
    if not isinstance(value, int):
        return "i64"
    if parameter.do_not_specialize:
        return "i32" if value < 2**31 else "i64"
    return "constexpr"


def _type_in_python(parameter: Any, value: Any, *, varies: bool) -> str:
    """The type that a launch from Python gives an argument, which the kernel's author expects."""
    if isinstance(value, View) or parameter.is_constexpr or value is None:
        return _type(parameter, value)
    if parameter.annotation_type or is_float(value):
        return parameter.annotation_type or "fp32"
    if isinstance(value, sympy.Basic):
        return "i32" if isinstance(value, sympy.Expr) else "u1"
    return str(mangle_type(value, specialize=not (varies or parameter.do_not_specialize)))
