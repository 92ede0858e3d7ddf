"""Inductor takes a weight with no dimensions for a number, which it then cannot reshape."""

import torch
from torch.fx import GraphModule

from .context import Context

aten = torch.ops.aten


def copy_scalar_constants(module: GraphModule, _: Context) -> None:
    graph = module.graph
    for node in graph.find_nodes(op="get_attr"):
        if torch.is_tensor(value := node.meta.get("val")) and not value.dim():
            with graph.inserting_after(node):
                copy = graph.call_function(aten.clone.default)
            node.replace_all_uses_with(copy, propagate_meta=True)
            copy.args = (node,)
