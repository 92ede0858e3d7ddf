"""What our passes need of torch's private tools for FX graphs."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._higher_order_ops.flex_attention import flex_attention, sdpa_dense
from torch._inductor import compile_fx, ir
from torch._inductor.fx_passes.post_grad import view_to_reshape
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import (
    optimization_hint,
    statically_known_true,
)

from ...kernels.operands import Extent
from .configuration import decompositions

replace_views = view_to_reshape
real_tensors = unset_fake_temporarily
FLEX_ATTENTION, dense_flex_attention = flex_attention, sdpa_dense


def trace(function: Callable[..., object], examples: list[object]) -> GraphModule:
    with detect_fake_mode(examples), enable_python_dispatcher(), torch.no_grad():
        traced = make_fx(function, decompositions())(*examples)
    view_to_reshape(traced)
    return traced


def propagate_shapes(module: GraphModule, examples: list[object]) -> None:
    with torch.no_grad():
        compile_fx.fake_tensor_prop(module, examples)


def outputs_with_fixed_strides(output: Node) -> Iterator[int]:
    """The backward graph follows the strides of what is saved for it, but only as numbers."""
    visible = output.meta.get("user_visible_output_idxs", ())
    for at, node in enumerate(output.args[0]):
        if isinstance(node, Node) and torch.is_tensor(value := node.meta.get("val")):
            is_symbolic = not all(isinstance(step, int) for step in value.stride())
            if at in visible or is_symbolic:
                yield at


def same_strides(tensor: Tensor, strides: Sequence[Extent]) -> bool:
    return all(
        statically_known_true(size == 1) or statically_known_true(step == wanted)
        for size, step, wanted in zip(tensor.shape, tensor.stride(), strides, strict=True)
    )


def same_type(one: Tensor, other: Tensor) -> bool:
    """Whether two tensors have one dtype, and one shape for all values of the dynamic sizes."""
    if (one.dtype, one.dim()) != (other.dtype, other.dim()):
        return False
    return all(statically_known_true(a == b) for a, b in zip(one.shape, other.shape, strict=True))


def with_strides(graph: Graph, node: Node, strides: Sequence[Extent]) -> Node:
    """Returns a node with the same elements, whose axes are in the order of these strides."""
    order = ir.get_fill_order([optimization_hint(step) for step in strides])
    order = [int(axis) for axis in reversed(order)]
    back = [order.index(axis) for axis in range(len(order))]
    aten = torch.ops.aten
    for target, arguments, keywords in (
        (aten.permute.default, [order], {}),
        (aten.clone.default, [], {"memory_format": torch.contiguous_format}),
        (aten.permute.default, [back], {}),
    ):
        value = node.meta["val"]
        node = graph.call_function(target, (node, *arguments), keywords)
        with value.fake_mode:
            node.meta["val"] = target(value, *arguments, **keywords)
    return node
