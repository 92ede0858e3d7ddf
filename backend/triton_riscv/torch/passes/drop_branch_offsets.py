"""Inductor would add the offset of a branch's result twice."""

import torch
from torch.fx import GraphModule, Node, map_arg

from ..inductor import graphs
from .context import Context


def drop_branch_offsets(branch: GraphModule, context: Context) -> None:
    if branch is context.root:
        return

    def from_the_start(result: Node) -> Node:
        value = result.meta.get("val")
        if not torch.is_tensor(value) or str(value.storage_offset()) == "0":
            return result
        return graphs.with_strides(branch.graph, result, value.stride())

    output = branch.graph.output_node()
    with branch.graph.inserting_before(output):
        output.args = map_arg(output.args, from_the_start)
    branch.recompile()
