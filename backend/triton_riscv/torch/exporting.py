"""Lowers what `torch.export` gives to launches of kernels on buffers."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_aggregate

from ..errors import CompileError, InputError
from . import inductor
from .constants import Constants, is_mutated
from .lowerings import FORMATS
from .operators import ours
from .parts import Part, copied, tensors_of
from .program import Program, View
from .reading import CallPart, Reader
from .rewriting import branches, rewrite
from .store import Store

aten = torch.ops.aten
_NUMBERS = {bool: torch.bool, int: torch.int64, torch.SymInt: torch.int64, float: torch.float64}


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


def _lower(exported: Any, weights: str, store: Store, call: CallPart, *, is_part: bool) -> Program:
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
        _convert_in_kernels(module)
        _make_results_contiguous(module)
        graph.eliminate_dead_code()
        module.recompile()
        return generate(module, examples)

    with torch.no_grad():
        wrapper = inductor.export_with(exported, compile_aten)
    reader = Reader(wrapper, store, call)
    ranges, conditions = inductor.size_limits(exported, wrapper)
    conditions = tuple(dict.fromkeys([*conditions, *reader.conditions]))
    launches, stages = tuple(reader.launches), tuple(reader.stages)
    return Program(tuple(reader.inputs), reader.outputs, launches, ranges, conditions, stages)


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
