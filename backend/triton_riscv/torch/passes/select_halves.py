"""A rotary embedding's exchanged halves are chosen inside the kernel that uses them.

For a CPU, Inductor gives each part of a concatenation a kernel of its own, and the whole a buffer.
"""

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .context import Context
from .inlining import inline

aten = torch.ops.aten
_SHORTEST_HALF = 16  # a shorter one is no run of its own, and would be gathered


def select_halves(module: GraphModule, _: Context) -> None:
    graph = module.graph
    for node in graph.find_nodes(op="call_function", target=aten.cat.default):
        if _joins_halves(node) and all(map(_is_pointwise, node.users)):
            with graph.inserting_before(node):
                node.replace_all_uses_with(inline(graph, _selected, tuple(node.args[0]), node))
            graph.erase_node(node)


def _joins_halves(cat: Node) -> bool:
    """Two slices of one shape, or their negatives, along the last axis."""
    parts, axis = cat.args[0], cat.args[1] if len(cat.args) > 1 else 0
    sources = [part.args[0] if part.target is aten.neg.default else part for part in parts]
    if len(parts) != 2 or any(source.target is not aten.slice.Tensor for source in sources):
        return False
    low, high = (part.meta["val"] for part in parts)
    return (
        axis in (-1, low.dim() - 1)
        and (low.dtype, low.dim()) == (high.dtype, high.dim())
        and statically_known_true(low.shape[-1] == high.shape[-1])
        and statically_known_true(low.shape[-1] >= _SHORTEST_HALF)
    )


def _is_pointwise(node: Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ())


def _selected(low: Tensor, high: Tensor) -> Tensor:
    is_low = torch.arange(2).unsqueeze(1) == 0
    return torch.where(is_low, low.unsqueeze(-2), high.unsqueeze(-2)).flatten(-2)
