"""A view would fail where a later pass has changed its operand's strides."""

from torch.fx import GraphModule

from ..inductor import graphs
from .context import Context


def views_to_reshapes(module: GraphModule, _: Context) -> None:
    graphs.replace_views(module)
    module.graph.eliminate_dead_code()
