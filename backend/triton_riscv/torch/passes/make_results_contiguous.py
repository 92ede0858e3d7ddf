"""An export's results are contiguous tensors. A number becomes one with no dimensions."""

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_aggregate
from torch.utils._pytree import tree_leaves

from ...errors import CompileError
from ..operators import ours
from .context import Context

aten = torch.ops.aten


_NUMBERS = {bool: torch.bool, int: torch.int64, torch.SymInt: torch.int64, float: torch.float64}


def _is_written_in_order(result: Node) -> bool:
    """By our matrix multiplication, for this result alone."""
    is_reshaped = result.target is aten.reshape.default and len(result.users) == 1
    source = result.args[0] if is_reshaped else result
    is_once = tree_leaves(result.graph.output_node().args).count(result) == 1
    return is_once and len(source.users) == 1 and source.target is ours.packed_matmul.default


def make_results_contiguous(module: GraphModule, _: Context) -> None:
    def copy(result: object) -> Node | None:
        value = result.meta.get("val") if isinstance(result, Node) else result
        if value is None:
            return None
        if isinstance(result, Node) and _is_written_in_order(result):
            return result
        if torch.is_tensor(value):
            options = {"memory_format": torch.contiguous_format}
            return module.graph.call_function(aten.clone.default, (result,), options)
        if type(value) not in _NUMBERS:
            raise CompileError(f"the result {result} cannot be exported: it is no tensor or number")
        options = {"dtype": _NUMBERS[type(value)], "device": torch.device("cpu")}
        return module.graph.call_function(aten.full.default, ([], result), options)

    output = module.graph.output_node()
    with module.graph.inserting_before(output):
        output.args = map_aggregate(output.args, copy)
