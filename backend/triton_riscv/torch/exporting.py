"""Lowers what `torch.export` gives to launches of kernels on buffers."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node, map_arg
from torch.fx.node import map_aggregate

from ..errors import CompileError, InputError
from ..kernels.operands import Tensor, element, launching_with
from . import inductor
from .constants import Constants, is_mutated
from .lowerings import FORMATS
from .operators import OPERATORS
from .parts import CALL, Part, copied, tensors_of
from .program import Buffer, Launch, Program, Size, View
from .rewriting import rewrite
from .store import Store

aten = torch.ops.aten
_Call = Callable[[int, Sequence[View]], Program]
_NUMBERS = {bool: torch.bool, int: torch.int64, torch.SymInt: torch.int64, float: torch.float64}
_RANDOM = "aten.randint.low_out"  # Inductor draws seeds with it
_POINTERS = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"} | {
    "bool": "i1",
    "uint8": "u8",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
}


def lower_programs(
    exported: Sequence[Any], weights: str = "f32", parts: Sequence[Part] = ()
) -> list[Program]:
    """The programs share the weights and the state that their modules share."""
    if weights not in FORMATS:
        raise InputError(f"the weights' format is one of {', '.join(FORMATS)}, not {weights!r}")
    store = Store()

    @functools.cache
    def lowered(part: Any) -> Program:
        return _lower(part, weights, store, call, is_part=True)

    def call(index: int, inputs: Sequence[View]) -> Program:
        part, own = parts[index]
        others = {
            id(store.first(tensor)): store.first(own.get(name, tensor))
            for name, tensor in tensors_of(part).items()
        }
        return copied(lowered(part), inputs, lambda buffer: store.counterpart(buffer, others))

    return [_lower(each, weights, store, call, is_part=False) for each in exported]


def _lower(exported: Any, weights: str, store: Store, call: _Call, *, is_part: bool) -> Program:
    def compile_aten(
        module: GraphModule, examples: list[Any], _: Any, generate: Callable[..., Any]
    ) -> Any:
        graph, tensors = module.graph, {}
        first: dict[int, Node] = {}
        for node in graph.find_nodes(op="get_attr"):
            if torch.is_tensor(value := operator.attrgetter(node.target)(module)) and node.users:
                store.note(node.target, value, is_mutated(node))
                tensors[node] = store.first(value)
                # Tied weights have two names.
                node.replace_all_uses_with(first.setdefault(id(tensors[node]), node))
        constants = Constants(tensors)
        graph.output_node().meta["is_part"] = is_part
        rewrite(module, examples, constants, weights)
        for at, (node, recipe) in enumerate(constants.worth_folding(graph)):
            with inductor.real_tensors():
                value = store.fold(recipe, [tensors[n] for n in recipe.weights])
                module.register_buffer(f"folded_{at}", value)
            with graph.inserting_before(node):
                folded = graph.get_attr(f"folded_{at}")
            node.replace_all_uses_with(folded, propagate_meta=True)
        _make_results_contiguous(module)
        graph.eliminate_dead_code()
        module.recompile()
        return generate(module, examples)

    with torch.no_grad():
        wrapper = inductor.export_with(exported, compile_aten)
    reader = _Reader(wrapper, store, call)
    ranges, conditions = inductor.size_limits(exported, wrapper)
    conditions = tuple(dict.fromkeys([*conditions, *reader.conditions]))
    return Program(tuple(reader.inputs), reader.outputs, tuple(reader.launches), ranges, conditions)


def _make_results_contiguous(module: GraphModule) -> None:
    """A number becomes a tensor with no dimensions."""

    def copy(result: Any) -> Node | None:
        value = result.meta.get("val") if isinstance(result, Node) else result
        if value is None:
            return None
        if torch.is_tensor(value):
            options = {"memory_format": torch.contiguous_format}
            return module.graph.call_function(aten.clone.default, (result,), options)
        if type(value) not in _NUMBERS:
            raise CompileError(f"the result {result} cannot be exported: it is no tensor or number")
        options = {"dtype": _NUMBERS[type(value)], "device": torch.device("cpu")}
        return module.graph.call_function(aten.full.default, ([], result), options)

    output = module.graph.output_node()
    with module.graph.inserting_before(output):
        output.args = map_aggregate(output.args, copy)


def _size(value: Any) -> Size:
    if isinstance(value, Node):
        value = value.meta["val"]
    if not isinstance(value, torch.SymInt):
        return value
    return int(value.node.expr) if value.node.expr.is_number else value.node.expr


def _sizes(values: Sequence[Any]) -> tuple[Size, ...]:
    return tuple(map(_size, values))


def _reach(shape: Sequence[Any], strides: Sequence[Any]) -> Size:
    shape, strides = _sizes(shape), _sizes(strides)
    if 0 in shape:
        return 0
    count = 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
    return count if isinstance(count, int) else count.expand()


class _Reader:
    """Follows Inductor's graph of allocations, views and calls."""

    def __init__(self, wrapper: GraphModule, store: Store, call_part: _Call) -> None:
        self.inputs: list[View] = []
        self.launches: list[Launch] = []
        self.conditions: list[Any] = []
        self._views: dict[Node, View] = {}
        self._scratches = 0
        if refused := inductor.foreign_operations(wrapper) - {str(CALL)}:
            if _RANDOM in refused:
                raise CompileError(
                    "random numbers cannot be exported; if dropout draws them, call module.eval()"
                )
            raise CompileError(f"{', '.join(sorted(refused))} cannot be exported: it has no kernel")
        for node in wrapper.graph.nodes:
            value = node.meta.get("val")
            if node.op == "placeholder" and torch.is_tensor(value):
                if not value.is_contiguous():
                    raise InputError(f"example input {len(self.inputs)} is not contiguous")
                self._views[node] = self._new(value, "input", f"input{len(self.inputs)}")
                self.inputs.append(self._views[node])
            elif node.op == "get_attr" and node.users:
                self._views[node] = store.view(node.target, getattr(wrapper, node.target))
            elif node.target is torch.empty_strided:
                self._views[node] = self._scratch(value)
            elif node.target is torch.as_strided:
                base, shape, strides, offset = node.args
                buffer = self._views[base].buffer
                self._views[node] = View(buffer, _sizes(shape), _sizes(strides), _size(offset))
            elif node.target is CALL:
                part = call_part(*map_arg(node.args, self._operand))
                self.launches += part.launches
                self.conditions += part.conditions
                (self._views[node],) = part.outputs
            elif node.target in OPERATORS:
                self._views[node] = self._expand(node)
            elif call := inductor.kernel_call(node):
                kernel, signature, given, grid = call
                self._launch(kernel, signature, map_arg(given, self._operand), grid)
            elif node.op == "output":
                results = node.args[0] if isinstance(node.args[0], list | tuple) else node.args
                self.outputs = tuple(self._views[each] for each in results if each is not None)

    def _operand(self, node: Node) -> View | Size:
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
            signature = {p.name: _type(p, given[p.name]) for p in kernel.params}
            self._launch(kernel, signature, given, grid)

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
