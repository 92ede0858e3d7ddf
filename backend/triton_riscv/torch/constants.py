"""What follows from a model's weights alone is computed once, ahead of the graph that needs it."""

import ctypes
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.utils.weak import WeakIdKeyDictionary

from ..kernels.operands import Tensor
from ..system.spans import span
from .operators import OPERATORS, PACKING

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

    def worth_folding(self, graph: Graph) -> list[tuple[Node, "Recipe"]]:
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
                    found.append((node, Recipe(steps)))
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


class FoldCache:
    """The constants that were made, each until one of its weights changes or is freed.

    torch does not count a write through `.data` or NumPy, by a fused optimiser or by a kernel. So
    the cache keeps a copy of each weight and compares all of it, unless the weights are `frozen`.
    """

    def __init__(self, *, frozen: bool) -> None:
        self._frozen = frozen
        self._made = WeakIdKeyDictionary()
        self._copies = WeakIdKeyDictionary()

    def made_from(self, weight: Tensor) -> dict[str, tuple[list[Any], Any]]:
        """The constants whose first weight this is, each with the stamps of all its weights."""
        made: dict[str, tuple[list[Any], Any]] = self._made.setdefault(weight, {})
        return made

    def stamp(self, weight: Tensor) -> tuple[Any, ...]:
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


class Recipe:
    """Makes one constant from some weights. All graphs that need the same one share it."""

    def __init__(self, steps: Sequence[Node]) -> None:
        self.weights = [node for node in steps if not node.all_input_nodes]
        number = {node: _Earlier(at) for at, node in enumerate(steps)}
        self._steps = [
            (node.target, *torch.fx.map_arg((node.args, node.kwargs), number.__getitem__))
            if node.all_input_nodes
            else None
            for node in steps
        ]
        self._keys = [repr(self._steps[: at + 1]) for at in range(len(steps))]

    def __call__(self, weights: Sequence[Tensor], cache: FoldCache = COMPARED_WEIGHTS) -> Tensor:
        stamp = [cache.stamp(weight) for weight in weights]
        return self._value(len(self._steps) - 1, weights, stamp, cache.made_from(weights[0]))

    def _value(
        self, at: int, weights: Sequence[Tensor], stamp: list[Any], kept: dict[str, Any]
    ) -> Any:
        step = self._steps[at]
        if step is None:
            return weights[self._steps[:at].count(None)].detach()
        last = at == len(self._steps) - 1
        if self._keys[at] in kept and kept[self._keys[at]][0] == stamp:
            return kept[self._keys[at]][1]

        def fill(value: Any) -> Any:
            if isinstance(value, _Earlier):
                return self._value(value.at, weights, stamp, kept)
            return value

        target, arguments, keywords = step
        value = target(*torch.fx.node.map_aggregate(arguments, fill), **{
            name: fill(given) for name, given in keywords.items()
        })  # fmt: skip
        if last or target in PACKING:
            kept[self._keys[at]] = stamp, value
        return value


class _Earlier:
    def __init__(self, at: int) -> None:
        self.at = at

    def __repr__(self) -> str:
        return f"%{self.at}"
