"""Lowers what `torch.export` gives to launches of kernels on buffers."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_aggregate

from ..errors import CompileError, InputError
from ..kernels.operands import Tensor
from . import inductor
from .constants import Constants, is_mutated
from .lowerings import FORMATS
from .operators import ours
from .parts import Part, copied, tensors_of
from .program import Program, View
from .reading import Parameter, Reader
from .rewriting import branches, rewrite
from .store import FoundStateError, Store

Result = TypeVar("Result")

aten = torch.ops.aten
_NUMBERS = {bool: torch.bool, int: torch.int64, torch.SymInt: torch.int64, float: torch.float64}


class Lowering:
    """Its programs share the weights and the state that their modules share."""

    def __init__(self, weights: str, parts: Sequence[Part] = (), store: Store | None = None):
        if weights not in FORMATS:
            raise InputError(f"the weights' format is one of {', '.join(FORMATS)}, not {weights!r}")
        self._weights, self._parts, self._store = weights, parts, store or Store()
        self._lowered_parts: dict[Any, Program] = {}
        self._varying: set[Parameter] = set()

    def together(self, lower: Callable[[], Result]) -> Result:
        """Calls a function that lowers programs, until all agree on what is state."""
        while True:
            try:
                return lower()
            except FoundStateError:
                self._lowered_parts.clear()

    def program(self, exported: Any, *, is_part: bool = False) -> Program:
        wrapper, state, written_inputs = _generate(exported, self._weights, self._store, is_part)
        reader = Reader(wrapper, state, self._store, self._call, frozenset(self._varying))
        self._varying |= reader.varying
        ranges, conditions = inductor.size_limits(exported)
        return Program(
            inputs=tuple(reader.inputs),
            outputs=reader.outputs,
            launches=tuple(reader.launches),
            ranges=ranges,
            conditions=tuple(dict.fromkeys([*conditions, *reader.conditions])),
            stages=tuple(reader.stages),
            written_inputs=frozenset(written_inputs),
        )

    def _call(self, index: int, inputs: Sequence[View]) -> Program:
        (part, own), store = self._parts[index], self._store
        if part not in self._lowered_parts:
            self._lowered_parts[part] = self.program(part, is_part=True)
        others = {
            id(store.first(tensor)): store.first(own.get(name, tensor))
            for name, tensor in tensors_of(part).items()
        }
        first = self._lowered_parts[part]
        return copied(first, inputs, lambda buffer: store.counterpart(buffer, others))


def lower_programs(
    exported: Sequence[Any],
    weights: str = "f32",
    parts: Sequence[Part] = (),
    store: Store | None = None,
) -> list[Program]:
    lowering = Lowering(weights, parts, store)
    return lowering.together(lambda: [lowering.program(each) for each in exported])


def _generate(
    exported: Any, weights: str, store: Store, is_part: bool
) -> tuple[GraphModule, list[View], set[int]]:
    """Returns Inductor's graph of calls, the state that it takes, and the inputs that it writes."""
    written_inputs: set[int] = set()
    state: list[View] = []

    def compile_aten(
        module: GraphModule, examples: list[Any], _: Any, generate: Callable[..., Any]
    ) -> Any:
        graph = module.graph
        inputs = graph.find_nodes(op="placeholder")
        written_inputs.update(at for at, node in enumerate(inputs) if is_mutated(node))
        tensors = _held_tensors(module, store)
        for node, tensor in list(tensors.items()):
            if store.note(tensor, is_mutated(node)):
                state.append(store.view(node.target, tensors.pop(node)))
                examples.append(_make_input(node))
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
        _copy_scalar_constants(graph)
        _convert_in_kernels(module)
        _make_results_contiguous(module)
        graph.eliminate_dead_code()
        module.recompile()
        return generate(module, examples)

    with torch.no_grad():
        return inductor.export_with(exported, compile_aten), state, written_inputs


def _held_tensors(module: GraphModule, store: Store) -> dict[Node, Tensor]:
    """The weights and the state that the graph uses, with one node for each."""
    first: dict[int, Node] = {}
    tensors = {}
    for node in module.graph.find_nodes(op="get_attr"):
        if torch.is_tensor(value := operator.attrgetter(node.target)(module)) and node.users:
            tensor = store.first(value)
            tensors[first.setdefault(id(tensor), node)] = tensor
            node.replace_all_uses_with(first[id(tensor)])  # tied weights have two names
    return tensors


def _make_input(state: Node) -> Tensor:
    """Returns its example. Inductor would compute with the real tensor, and even write to it."""
    graph, value = state.graph, state.meta["val"]
    first_call = next(node for node in graph.nodes if node.op not in ("placeholder", "get_attr"))
    with graph.inserting_before(first_call):
        made = graph.placeholder(f"state_{state.name}")
    with value.fake_mode:
        made.meta["val"] = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype)
    state.replace_all_uses_with(made)
    graph.erase_node(state)
    return made.meta["val"]


def _copy_scalar_constants(graph: Graph) -> None:
    """Inductor takes a weight with no dimensions for a number, which it then cannot reshape."""
    for node in graph.find_nodes(op="get_attr"):
        if torch.is_tensor(value := node.meta.get("val")) and not value.dim():
            with graph.inserting_after(node):
                copy = graph.call_function(aten.clone.default)
            node.replace_all_uses_with(copy, propagate_meta=True)
            copy.args = (node,)


def _convert_in_kernels(module: GraphModule) -> None:
    """A buffer has one dtype, and the program itself reads no floats of 16 bits."""
    for child in branches(module):
        for node in child.graph.nodes:
            if node.target is aten.view.dtype:
                node.target = ours.same_bits.default
            elif node.target is aten._local_scalar_dense.default:
                (x,) = node.args
                if x.meta["val"].is_floating_point() and x.meta["val"].itemsize < 4:
                    with child.graph.inserting_before(node):
                        widen = torch.ops.prims.convert_element_type.default
                        node.args = (child.graph.call_function(widen, (x, torch.float32)),)
                    node.args[0].meta["val"] = x.meta["val"].float()
        child.recompile()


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
