"""Keeps a graph's writes in place from spoiling values that it still needs.

A traced graph is functional, but for a last `copy_` to each input or buffer that it changes.
Inductor drops copies as if there were no such writes (pytorch#198131). It also makes more of them:
it does a scatter, or a kernel's stores, in the memory of the operand.
"""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import torch
from torch import Tensor
from torch.fx import Graph, Node, map_arg
from torch.fx.node import Argument

from ..mapped import flat_view

aten = torch.ops.aten
_SCATTERS = (
    *(aten.slice_scatter, aten.select_scatter, aten.diagonal_scatter, aten.as_strided_scatter),
    *(aten.index_put, aten._unsafe_index_put),
)
_RESHAPES = (aten.view, aten.reshape, aten._unsafe_view, aten.alias)


def keep_old_values(graph: Graph) -> None:
    """Copies each operand that could be overwritten before it has been read."""
    for node in list(graph.nodes):
        if _packet(node) in _SCATTERS:
            target = _memory(node.args[0])
            node.args = (node.args[0], *_copy_those_in({target}, node.args[1:], before=node))
        elif stored := node.kwargs.get("tensors_to_clone"):  # a launch of the module's own
            given = node.kwargs["kwargs"]
            targets = {_memory(given[name]) for name in stored}
            loaded = {name: value for name, value in given.items() if name not in stored}
            node.update_kwarg("kwargs", {**given, **_copy_those_in(targets, loaded, before=node)})
    writes = graph.find_nodes(op="call_function", target=aten.copy_.default)
    if not writes:
        return
    written = {_memory(write.args[0]) for write in writes}
    nodes = list(graph.nodes)
    later = nodes[nodes.index(writes[0]) :]
    for node in later:
        # What comes from a write is the new value, and needs no copy.
        if node not in writes:
            node.args = _copy_those_in(written, node.args, before=writes[0], but=later)
        elif not _is_update(node.args[1], of=node.args[0]):
            sources = _copy_those_in(written, node.args[1:], before=writes[0], but=later)
            node.args = (node.args[0], *sources)


def overlaps(tensors: Sequence[Tensor], written: Sequence[int]) -> list[tuple[int, ...]]:
    """Each written tensor with each other whose span of memory meets its own, and their offsets."""
    by_storage = defaultdict(list)
    storages = [x.untyped_storage() if x.layout == torch.strided else id(x) for x in tensors]
    for at, storage in enumerate(storages):
        by_storage[storage].append(at)
    return [
        (one, other, tensors[one].storage_offset(), tensors[other].storage_offset())
        for one in written
        for other in by_storage[storages[one]]
        if one != other and _meet(tensors[one], tensors[other])
    ]


def _meet(*pair: Tensor) -> bool:
    spans = [(x.data_ptr(), x.data_ptr() + flat_view(x).nbytes) for x in pair]
    return bool(max(start for start, _ in spans) < min(end for _, end in spans))


def view_of_input(view: Node, new_value: Node, input: Node) -> Node:
    """Takes of an input the same view as of its new value."""
    if view is new_value:
        return input
    if new_value not in _sources(view):
        return view
    base = view_of_input(view.args[0], new_value, input)
    made = view.graph.node_copy(view, lambda operand: base if operand is view.args[0] else operand)
    args, kwargs = map_arg((made.args, made.kwargs), lambda operand: operand.meta["val"])
    with input.meta["val"].fake_mode:
        made.meta = {"val": made.target(*args, **kwargs)}
    return made


def _packet(node: Node) -> object:
    return getattr(node.target, "overloadpacket", None)


def _sources(node: Node) -> Iterator[Node]:
    """The node, and back from it each one whose memory it may have."""
    while True:
        yield node
        if node.target is operator.getitem and "tensors_to_clone" in node.args[0].kwargs:
            node = node.args[0].kwargs["kwargs"][node.args[1]]
        elif node.target is operator.getitem and getattr(node.args[0].target, "is_view", False):
            node = node.args[0].args[0]
        elif getattr(node.target, "is_view", False) or _packet(node) in _SCATTERS + _RESHAPES:
            node = node.args[0]
        else:
            return


def _memory(node: Node) -> Node:
    *_, first = _sources(node)
    return first


def _is_update(value: object, of: Node) -> bool:
    """Whether each element is already in its place, if the value is made in that memory.

    The old value itself is no update: another scatter could then be done in its memory.
    """
    if not isinstance(value, Node):
        return False
    *steps, first = _sources(value)
    writes = [step for step in steps if _packet(step) not in _RESHAPES]
    are_scatters = all(
        _packet(each) in _SCATTERS or each.target is operator.getitem for each in writes
    )
    return first is of and bool(writes) and are_scatters


def _copy_those_in(
    memories: set[Node], operands: Argument, before: Node, but: Collection[Node] = ()
) -> Argument:
    def copy(operand: Node) -> Node:
        if _memory(operand) not in memories or operand in but:
            return operand
        with before.graph.inserting_before(before):
            made = before.graph.call_function(aten.clone.default, (operand,))
        if (value := operand.meta.get("val")) is not None:
            with value.fake_mode:
                made.meta["val"] = value.clone()
        return made

    return map_arg(operands, copy)
