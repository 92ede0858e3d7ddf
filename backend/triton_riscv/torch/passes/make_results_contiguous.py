"""An export's results are contiguous tensors. A number becomes one with no dimensions."""

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_aggregate

from ...errors import CompileError
from .context import Context

aten = torch.ops.aten


_NUMBERS = {bool: torch.bool, int: torch.int64, torch.SymInt: torch.int64, float: torch.float64}


def make_results_contiguous(module: GraphModule, _: Context) -> None:
    def copy(result: object) -> Node | None:
        value = result.meta.get("val") if isinstance(result, Node) else result
        if value is None:
            return None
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
