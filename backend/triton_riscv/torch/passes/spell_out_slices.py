"""Inductor fails on a slice's bound of `None` if the other one depends on data."""

import sys

import torch
from torch.fx import GraphModule

from .context import Context

aten = torch.ops.aten


def spell_out_slices(module: GraphModule, _: Context) -> None:
    for node in module.graph.find_nodes(op="call_function", target=aten.slice.Tensor):
        for at, bound in (2, 0), (3, sys.maxsize):
            if at < len(node.args) and node.args[at] is None:
                node.update_arg(at, bound)
