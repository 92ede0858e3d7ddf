"""Corrects faults of Dynamo, AOTAutograd and Inductor that would give wrong values.

Only `inductor` imports this, after it has checked torch's version.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import sympy
import torch
from torch._dynamo.guards import _get_closure_vars, install_guard
from torch._dynamo.source import CallMethodItemSource
from torch._dynamo.symbolic_convert import TensorifyState
from torch._functorch._aot_autograd import runtime_wrappers
from torch._functorch._aot_autograd.schemas import OutputType
from torch._guards import TracingContext
from torch._inductor import lowering
from torch._inductor.codegen.triton import TritonKernelOverrides
from torch._inductor.virtualized import V
from torch.fx import Graph
from torch.utils._sympy.functions import Max, Mod

from .writes import overlaps, view_of_input

_PLAIN_TENSORS = torch.Tensor, torch.nn.Parameter


@contextlib.contextmanager
def applied() -> Iterator[None]:
    """For the time in which a graph is traced, or its code generated."""
    with (
        mock.patch.object(TensorifyState, "should_specialize", _needs_no_restart),
        mock.patch.object(runtime_wrappers, "merge_view_inputs", _merge_view_inputs),
        mock.patch.object(lowering, "_pool_offsets_to_indices", _pool_indices),
        mock.patch.object(TritonKernelOverrides, "masked", staticmethod(_masked)),
    ):
        yield


def keep_roundings(graph: Graph) -> None:
    """Inductor computes halves in float32, where it would take `x.half().float()` for `x`."""
    for target in torch.ops.prims.convert_element_type.default, torch.ops.aten.copy.default:
        for node in graph.find_nodes(op="call_function", target=target):
            if getattr(node.meta.get("val"), "dtype", None) in (torch.float16, torch.bfloat16):
                node.meta["low_precision_pointwise_barrier"] = True


def return_views_of_inputs(graph: Graph) -> None:
    """For a forward graph, whose first results are new values of inputs that it does not write.

    torch makes a result that is a view of an input anew, from the strides of the graph's result.
    In a view of the input's new value, those may be others.
    """
    facts, inputs = TracingContext.get().fw_metadata, graph.find_nodes(op="placeholder")
    output, returned = graph.output_node(), facts.mutated_inp_runtime_indices
    results = list(output.args[0])
    writes = graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    changes = {write.args[0]: (write.args[1], write) for write in writes}
    changes |= {inputs[at]: (new, inputs[at]) for at, new in zip(returned, results, strict=False)}
    for at, result in enumerate(facts.output_info, len(returned)):
        if result.output_type is OutputType.alias_of_input and inputs[result.base_idx] in changes:
            with graph.inserting_before(output):
                results[at] = view_of_input(results[at], *changes[inputs[result.base_idx]])
    output.args = (tuple(results),)


def _needs_no_restart(name: str, is_specialised: Any = TensorifyState.should_specialize) -> bool:
    """torch takes a float64 with no dimensions for a Python float, and may trace again to fix its
    value. That trace drops the writes to it.
    """
    sources = TracingContext.get().fake_mode.shape_env.var_to_sources
    own = next((each for symbol, each in sources.items() if symbol.name == name), ())
    return is_specialised(name) or any(isinstance(each, CallMethodItemSource) for each in own)


def _merge_view_inputs(
    config: Any, inputs: Sequence[Any], descriptions: Any, facts: Sequence[Any],
    merge: Any = runtime_wrappers.merge_view_inputs, **options: Any,
) -> Any:  # fmt: skip
    """A graph that writes to inputs holds only while they overlap others as they did at first.

    torch does not check that, so this adds a guard.
    """
    if not config.aot_autograd_arg_pos_to_source:  # an export, whose inputs are all apart
        return merge(config, inputs, descriptions, facts, **options)
    # Some inputs, such as random numbers, have no place where a guard could read them.
    guarded = {guard.name for guard in TracingContext.get().guards_context.dynamo_guards}
    pairs = zip(config.aot_autograd_arg_pos_to_source, facts, strict=False)
    writes = {each: fact.mutates_data for each, fact in pairs if each and each.name in guarded}

    def add_guard(builder: Any, _: Any) -> None:
        sources = [each for each in writes if type(builder.get(each)) in _PLAIN_TENSORS]
        written = [at for at, source in enumerate(sources) if writes[source]]
        expected = overlaps([*map(builder.get, sources)], written)
        code = f"___overlap_as_traced([{', '.join(source.name for source in sources)}])"
        names = {"___overlap_as_traced": lambda given: overlaps(given, written) == expected}
        builder.add_python_lambda_leaf_guard_to_root([code], [code], _get_closure_vars() | names)

    if len(writes) > 1 and any(writes.values()):
        install_guard(next(iter(writes)).make_guard(add_guard))
    return merge(config, inputs, descriptions, facts, **options)


def _pool_indices(
    offsets: Any, window: Any, extents: Any, place_of: Any,
    lower: Any = lowering._pool_offsets_to_indices,
) -> Any:  # fmt: skip
    """In a window of only -inf, Inductor picks the padding. torch picks the first element."""

    def inside(index: Any, taps: Any) -> list[Any]:
        corners = (place_of(index, [tap] * len(taps)) for tap in (0, 1))
        dilations = [sympy.sympify(second - first) for first, second in zip(*corners, strict=True)]
        return [
            Max(at, Mod(at + size * dilation, dilation)) if dilation.is_Integer else at
            for at, size, dilation in zip(place_of(index, taps), window, dilations, strict=True)
        ]

    return lower(offsets, window, extents, inside)


def _masked(mask: Any, body: Any, other: Any, masked: Any = TritonKernelOverrides.masked) -> Any:
    """Inductor forgets the mask of a load that takes what the same kernel has stored."""
    result = masked(mask, body, other)
    if any(result is stored for stored in V.kernel.cse.store_cache.values()):
        return V.ops.where(mask, result, V.ops.constant(other, result.dtype))
    return result
