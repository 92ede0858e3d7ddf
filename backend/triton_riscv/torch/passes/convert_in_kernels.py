"""In an export a buffer has one dtype, and the C runtime reads no floats of 16 bits."""

import torch
from torch.fx import GraphModule

from ..operators import ours
from .context import Context, with_subgraphs

aten = torch.ops.aten


def convert_in_kernels(module: GraphModule, _: Context) -> None:
    for child in with_subgraphs(module):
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
