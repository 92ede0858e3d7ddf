"""Finds the operations that `torch.compile` leaves to the host, so that users can be told."""

import ast
import re

from torch._inductor.output_code import OutputCode
from torch.fx import GraphModule

_NO_ARITHMETIC = re.compile(r"aten\.(randint\.low_out|view\.dtype|set_|_assert_|reshape|resize_)")
"""The first draws the seeds of a graph's random numbers."""


def host_operations(compiled: OutputCode) -> set[str]:
    """Reads the generated program, which is there even when it comes from Inductor's cache."""
    calls = ast.walk(ast.parse(getattr(compiled, "source_code", "")))
    names = {ast.unparse(call.func) for call in calls if isinstance(call, ast.Call)}
    in_cpp = {"C++ that Inductor wrote" for call in names if call.startswith("async_compile.cpp")}
    return in_cpp | {
        name
        for call in names
        if call.startswith(("torch.ops.", "aten.", "extern_kernels."))
        for name in [call.removeprefix("torch.ops.").replace("extern_kernels.", "aten.")]
        if not name.startswith(("triton_riscv.", "profiler.")) and not _NO_ARITHMETIC.match(name)
    }


def operations_at_graph_break(module: GraphModule) -> set[str]:
    """Dynamo ends a graph before an operator that it cannot trace, and then runs that eagerly."""
    why = getattr(module, "compile_subgraph_reason", None)
    if why is None or not why.graph_break:
        return set()
    return set(re.findall(r"\baten\.\w+(?:\.\w+)?|RNN, GRU, or LSTM", why.reason))
