"""The releases of torch that we have tested, and every difference between them."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple
from unittest import mock

import torch
from torch._functorch._aot_autograd import collect_metadata_analysis
from torch._inductor import ir
from torch.fx import Graph
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from ...errors import CompileError
from ..untried import check_untried_torch

TESTED = ("2.13", "2.14", "2.16")

_MAJOR, _MINOR = map(int, torch.__version__.split(".")[:2])
_IS_A_RELEASE = not any(mark in torch.__version__.partition("+")[0] for mark in ("a", "dev", "rc"))
if not (f"{_MAJOR}.{_MINOR}" in TESTED and _IS_A_RELEASE):
    check_untried_torch(TESTED)


def _since(major: int, minor: int) -> bool:
    return (major, minor) <= (_MAJOR, _MINOR)


Branch = ir.Switch if _since(2, 14) else ir.Conditional
"""Inductor's form of `torch.cond`."""


class Condition(NamedTuple):
    predicate: ir.IRNode
    if_true: ir.Subgraph
    if_false: ir.Subgraph


def condition_of(call: ir.ExternKernel) -> Condition:
    if not _since(2, 14):
        return Condition(call.predicate, call.true_subgraph, call.false_subgraph)
    if not call.is_cond:
        raise CompileError("torch.switch cannot be exported; write it with torch.cond")
    if_false, if_true = call.branches  # in the order of the selector's values
    return Condition(call.selector, if_true, if_false)


def follow_present_strides(graph: Graph) -> None:
    """Results keep the strides that our passes gave them. From 2.14 torch notes earlier ones."""
    graph.output_node().meta.pop("original_output_strides", None)


def leaving_sizes_free() -> AbstractContextManager[object]:
    """For an export. 2.16 asks whether a result is shaped like the tensor that it is a view of.

    If the example's sizes happen to be equal, that would fix them. It came with pytorch#191449.
    """
    compare = getattr(collect_metadata_analysis, "has_same_metadata", None)
    if compare is None:
        return nullcontext()

    def is_always_alike(view: torch.Tensor, base: torch.Tensor) -> bool:
        return bool(statically_known_true(sym_eq(view.shape, base.shape)) and compare(view, base))

    return mock.patch.object(collect_metadata_analysis, "has_same_metadata", is_always_alike)
