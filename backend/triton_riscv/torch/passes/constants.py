"""What follows from a model's weights alone is computed once, ahead of the graph that needs it."""

import ctypes
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.utils.weak import WeakIdKeyDictionary

from ...kernels.weight_formats import WEIGHT_FORMATS
from ...system.spans import span
from ..operators import OPERATORS, PACKING, ours

aten = torch.ops.aten
_OTHER_FOLDED = (
    *(operator.getitem, torch.ops.prims.convert_element_type.default, aten.cat.default),
    *(aten.sum.dim_IntList, *PACKING),
)
_ALWAYS_FOLDED = (*PACKING, aten.view_as_real.default)  # no kernel takes their operands


def _is_view(node: Node) -> bool:
    return bool(getattr(node.target, "is_view", False))


class Constants:
    """Says which nodes are rearrangements of the weights, or cheap arithmetic on them."""

    def __init__(self, weights: Iterable[Node], *, frozen: bool = True) -> None:
        """Weights that are not `frozen` are read in full at each call, to see if they changed."""
        self.frozen = frozen
        self.weights = {
            node
            for node in weights
            if torch.is_tensor(value := node.meta.get("val"))
            and all(isinstance(size, int) for size in (*value.shape, *value.stride()))
            and not is_mutated(node)
        }
        self._known: dict[Node, bool] = dict.fromkeys(self.weights, True)

    def __contains__(self, node: Node) -> bool:
        if node not in self._known:
            tags = getattr(node.target, "tags", ())
            cheap = _is_view(node) or torch.Tag.pointwise in tags or node.target in _OTHER_FOLDED
            inputs = node.all_input_nodes
            self._known[node] = bool(
                cheap
                and torch.Tag.nondeterministic_seeded not in tags
                and inputs
                and all(self._known.get(each, False) for each in inputs)
            )
        return self._known[node]

    def survey(self, graph: Graph) -> None:
        """Must follow a change of the graph. It goes in order, as a recursion could be too deep."""
        for node in graph.nodes:
            _ = node in self

    def worth_folding(self, graph: Graph) -> list[tuple[Node, "Fold"]]:
        """Packed weights, and the other constants that would be computed for our operators."""
        self.survey(graph)
        found = []
        for node in graph.nodes:
            users = [user for user in node.users if user not in self]
            if node in self and users:
                steps = _ancestry(node)
                computed = any(each not in self.weights and not _is_view(each) for each in steps)
                if any(each.target in _ALWAYS_FOLDED for each in steps) or (
                    computed and any(user.target in OPERATORS for user in users)
                ):
                    found.append((node, Fold(steps)))
        return found


def is_mutated(node: Node) -> bool:
    """In a functional graph, a last `copy_` is the only write to an input."""
    return any(user.target is aten.copy_.default and user.args[0] is node for user in node.users)


def _ancestry(node: Node) -> list[Node]:
    """The node and all that it is made from, each after its own inputs."""
    order: dict[Node, None] = {}

    def visit(each: Node) -> None:
        if each not in order:
            for source in each.all_input_nodes:
                visit(source)
            order[each] = None

    visit(node)
    return list(order)


class _Kept(NamedTuple):
    stamps: list[object]
    """Of all the weights that the value was made from."""
    value: Tensor


class FoldCache:
    """The constants that were made, each until one of its weights changes or is freed.

    torch does not count a write through `.data` or NumPy, by a fused optimiser or by a kernel. So
    the cache keeps a copy of each weight and compares all of it, unless the weights are `frozen`.
    """

    def __init__(self, *, frozen: bool) -> None:
        self._frozen = frozen
        self._made = WeakIdKeyDictionary()
        self._copies = WeakIdKeyDictionary()

    def made_from(self, weight: Tensor) -> dict[str, _Kept]:
        """The constants whose first weight this is."""
        made: dict[str, _Kept] = self._made.setdefault(weight, {})
        return made

    def stamp(self, weight: Tensor) -> object:
        """Changes when the weight does."""
        layout = id(weight), weight.data_ptr(), weight.shape, weight.stride(), weight.dtype
        if self._frozen:
            return layout, None if weight.is_inference() else weight._version
        address, length = span(weight)
        memory = (ctypes.c_ubyte * length).from_address(address)
        copy, revision = self._copies.get(weight, (None, None))
        if copy != memory:
            revision = object()
            self._copies[weight] = bytearray(memory), revision
        return layout, revision


COMPARED_WEIGHTS, FROZEN_WEIGHTS = FoldCache(frozen=False), FoldCache(frozen=True)


@dataclass(frozen=True)
class _Earlier:
    """The value of an earlier step."""

    at: int


class _Step(NamedTuple):
    target: Callable[..., Tensor]
    arguments: tuple[Any, ...]
    keywords: dict[str, object]


class Fold:
    """Makes one constant from some weights. All graphs that need the same one share it."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.weights = [node for node in nodes if not node.all_input_nodes]
        number = {node: _Earlier(at) for at, node in enumerate(nodes)}
        self._steps = [
            _Step(node.target, *torch.fx.map_arg((node.args, node.kwargs), number.__getitem__))
            if node.all_input_nodes
            else None
            for node in nodes
        ]
        self._keys = [repr(self._steps[: at + 1]) for at in range(len(nodes))]

    def __call__(self, weights: Sequence[Tensor], cache: FoldCache = COMPARED_WEIGHTS) -> Tensor:
        stamps = [cache.stamp(weight) for weight in weights]
        return self._value(len(self._steps) - 1, weights, stamps, cache.made_from(weights[0]))

    def format_and_field(self) -> tuple[str, str]:
        """How the constant holds its weights, in the words of the model IR's `Origin`."""
        steps = [step for step in self._steps if step]
        for step, following in zip(steps, [*steps[1:], steps[-1]], strict=True):
            if step.target is ours.pack.default:
                return "packed", "values"
            if step.target is ours.pack_winograd.default:
                return "winograd", ("values", "taps")[following.arguments[1]]
            if step.target is ours.quantise.default:
                _, name = step.arguments
                return name, list(WEIGHT_FORMATS[name].fields)[following.arguments[1]]
        return "folded", ""

    def _value(
        self, at: int, weights: Sequence[Tensor], stamps: list[object], kept: dict[str, _Kept]
    ) -> Tensor:
        step, key = self._steps[at], self._keys[at]
        if step is None:
            return weights[self._steps[:at].count(None)].detach()
        if key in kept and kept[key].stamps == stamps:
            return kept[key].value

        def fill(value: object) -> object:
            if isinstance(value, _Earlier):
                return self._value(value.at, weights, stamps, kept)
            return value

        arguments, keywords = torch.fx.node.map_aggregate((step.arguments, step.keywords), fill)
        value = step.target(*arguments, **keywords)
        if at == len(self._steps) - 1 or step.target in PACKING:
            kept[key] = _Kept(stamps, value)
        return value
