"""Puts the operations of a Python function into a graph."""

from collections.abc import Callable

from torch.fx import Graph, Node, map_arg

from ..inductor import graphs
from ..module_paths import copy_module


def inline(
    graph: Graph, function: Callable[..., object], arguments: tuple[object, ...], origin: Node
) -> Node:
    """Traces a function of nodes into the graph, and returns its result with nodes for tensors."""
    sources: dict[Node, None] = {}
    map_arg(arguments, sources.setdefault)

    def of_values(*values: object) -> object:
        return function(*map_arg(arguments, dict(zip(sources, values, strict=True)).__getitem__))

    traced = graphs.trace(of_values, [source.meta["val"] for source in sources])
    copies = dict(zip(traced.graph.find_nodes(op="placeholder"), sources, strict=True))
    results = graph.graph_copy(traced.graph, copies)
    for copy in set(copies.values()) - sources.keys():
        copy.meta["stack_trace"] = origin.meta.get("stack_trace")
        copy_module(origin, copy)
        if copy.op == "get_attr":
            graph.owning_module.register_buffer(copy.name, getattr(traced, copy.target))
            copy.target = copy.name
    return results
