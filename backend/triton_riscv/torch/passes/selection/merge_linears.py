"""Packed linear layers of one input, such as the queries', keys' and values', become one.

A pass of a few tokens then rounds that input once, and has fewer launches with more panels each.
"""

from itertools import accumulate

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from ....kernels.tiles import PANEL
from ...operators import QUANTISED_LINEAR
from ..context import Context
from ..inlining import inline

Arrays = tuple[Tensor, Tensor | None, Tensor | None]


def merge_linears(module: GraphModule, _: Context) -> None:
    graph = module.graph
    alike: dict[object, list[Node]] = {}
    for node in graph.find_nodes(op="call_function", target=QUANTISED_LINEAR):
        a, columns, *arrays = node.args
        if columns % PANEL == 0:
            source = a.args[0] if a.target is torch.ops.aten.reshape.default else a
            values = [each.meta["val"] for each in arrays if each is not None]
            layout = tuple((each.dtype, each.shape[1:]) for each in values)
            alike.setdefault((source, str(a.meta["val"].shape), layout), []).append(node)
    for nodes in alike.values():
        if len(nodes) < 2:
            continue
        first, arrays = nodes[0], [node.args[2:] for node in nodes]
        for array in (each for own in arrays for each in own if each and each > first):
            first.prepend(array)
        with graph.inserting_before(first):
            operands = first.args[0], [node.args[1] for node in nodes], arrays
            for node, result in zip(nodes, inline(graph, _merged, operands, first), strict=True):
                node.replace_all_uses_with(result)
    graph.eliminate_dead_code()


def _merged(a: Tensor, widths: list[int], arrays: list[Arrays]) -> list[Tensor]:
    joined = (None if each[0] is None else torch.cat(each) for each in zip(*arrays, strict=True))
    result, ends = QUANTISED_LINEAR(a, sum(widths), *joined), accumulate(widths)
    return [result[:, end - width : end] for width, end in zip(widths, ends, strict=True)]
