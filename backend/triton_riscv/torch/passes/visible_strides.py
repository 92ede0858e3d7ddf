"""Images become channels-last on the way, and go back only where their strides can be seen."""

from collections.abc import Iterator

import torch
from torch.fx import Graph, GraphModule, Node

from ..inductor import graphs
from .context import Context, VisibleStrides

aten = torch.ops.aten


_READS_STRIDES = (aten.as_strided, aten.as_strided_scatter, aten.as_strided_copy)


def record_visible_strides(module: GraphModule, context: Context) -> None:
    context.visible_strides = [
        VisibleStrides(user, at, source.meta["val"].stride())
        for user, at, source in _operands_with_visible_strides(module.graph)
    ]


def restore_visible_strides(module: GraphModule, context: Context) -> None:
    graph = module.graph
    graphs.propagate_shapes(module, context.examples)
    for user, at, strides in context.visible_strides:
        operands = list(user.args[0] if user.op == "output" else user.args)
        if not graphs.same_strides(operands[at].meta["val"], strides):
            with graph.inserting_before(user):
                operands[at] = graphs.with_strides(graph, operands[at], strides)
            user.args = (tuple(operands),) if user.op == "output" else tuple(operands)
    module.recompile()


def _operands_with_visible_strides(graph: Graph) -> Iterator[tuple[Node, int, Node]]:
    for node in graph.nodes:
        if getattr(node.target, "overloadpacket", None) in _READS_STRIDES:
            yield node, 0, node.args[0]
        elif node.op == "output":
            for at in graphs.outputs_with_fixed_strides(node):
                yield node, at, node.args[0][at]
