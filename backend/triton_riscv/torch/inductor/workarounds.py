"""Corrects faults of Dynamo, AOTAutograd and Inductor.

Each correction names its issue in github.com/pytorch/pytorch, or says that we know of none. Drop
one when the tests pass without it.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from unittest import mock

import sympy
import torch
from torch._dynamo.guards import GuardBuilder, _get_closure_vars, install_guard
from torch._dynamo.source import CallMethodItemSource
from torch._dynamo.symbolic_convert import TensorifyState
from torch._functorch._aot_autograd import runtime_wrappers
from torch._functorch._aot_autograd.schemas import (
    AOTConfig,
    InputAliasInfo,
    OutputType,
    ViewAndMutationMeta,
)
from torch._guards import TracingContext
from torch._inductor import ir, lowering
from torch._inductor.codegen.common import CSEVariable
from torch._inductor.codegen.triton import TritonKernelOverrides
from torch._inductor.graph import GraphLowering
from torch._inductor.sizevars import SizeVarAllocator
from torch._inductor.virtualized import V
from torch.fx import Graph
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._sympy.functions import Max, Mod

from .writes import overlaps, view_of_input

_PLAIN_TENSORS = torch.Tensor, torch.nn.Parameter


@contextlib.contextmanager
def applied() -> Iterator[None]:
    """For the time in which a graph is traced, or its code generated."""
    with (
        mock.patch.object(TensorifyState, "should_specialize", _needs_no_restart),
        mock.patch.object(runtime_wrappers, "merge_view_inputs", _merge_view_inputs),
        mock.patch.object(runtime_wrappers, "create_synthetic_base_metadata", _merged_metadata),
        mock.patch.object(lowering, "_pool_offsets_to_indices", _pool_indices),
        mock.patch.object(TritonKernelOverrides, "masked", staticmethod(_masked)),
    ):
        yield


@contextlib.contextmanager
def generating() -> Iterator[None]:
    """For the time in which a graph's code is generated. No issue is known for these."""
    with (
        # As for a GPU, Inductor would pass a CPU tensor with no dimensions as the number in it.
        mock.patch.object(GraphLowering, "is_unspec_arg", lambda *_: False),
        mock.patch.object(ir.Layout, "_stride_expr_ge_or_false", staticmethod(_is_larger_stride)),
        mock.patch.object(SizeVarAllocator, "_simplify_loops_impl", _merge_loops),
    ):
        yield


def _merge_loops(
    sizes: SizeVarAllocator, indices: Sequence[sympy.Symbol], extents: Sequence[sympy.Expr],
    formulas: Sequence[sympy.Basic],
    merge: Callable[..., object] = SizeVarAllocator._simplify_loops_impl,
) -> object:  # fmt: skip
    """Inductor tests two loops only at multiples of an extent, where `(i * j + 3) % 16` is
    constant, and would merge them. So each operand of what is not a sum must pass that test too.
    """
    operands = [
        operand
        for formula in formulas
        for part in sympy.preorder_traversal(sympy.sympify(formula))
        if not part.is_Add and len(part.free_symbols & set(indices)) > 1
        for operand in part.args
        if operand.has(*indices)
    ]
    return merge(sizes, indices, extents, [*formulas, *dict.fromkeys(operands)])


def _is_larger_stride(
    left: sympy.Expr,
    right: sympy.Expr,
    ask: Callable[..., bool] = ir.Layout._stride_expr_ge_or_false,
) -> bool:
    """Inductor also tries a remainder, on which SymPy fails for a strided convolution's sizes."""
    if free_unbacked_symbols([left, right]):
        return ask(left, right)
    return bool(V.graph.sizevars.guard_or_false(sympy.Ge(left, right)))


def keep_roundings(graph: Graph) -> None:
    """Inductor takes `x.half().float()` for `x`, as it computes in float32 (pytorch#185337)."""
    for target in torch.ops.prims.convert_element_type.default, torch.ops.aten.copy.default:
        for node in graph.find_nodes(op="call_function", target=target):
            if getattr(node.meta.get("val"), "dtype", None) in (torch.float16, torch.bfloat16):
                node.meta["low_precision_pointwise_barrier"] = True


def return_views_of_inputs(graph: Graph) -> None:
    """For a forward graph, whose first results are new values of inputs that it does not write.

    torch makes a result that is a view of an input anew, from the strides of the graph's result.
    In a view of the input's new value, those may be others. No issue is known.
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


def _needs_no_restart(
    name: str, is_specialised: Callable[[str], bool] = TensorifyState.should_specialize
) -> bool:
    """torch takes a float64 with no dimensions for a Python float, and may trace again to fix its
    value. That trace drops the writes to it. No issue is known; the retrace came with
    pytorch#140346.
    """
    sources = TracingContext.get().fake_mode.shape_env.var_to_sources
    own = next((each for symbol, each in sources.items() if symbol.name == name), ())
    return is_specialised(name) or any(isinstance(each, CallMethodItemSource) for each in own)


def _merge_view_inputs(
    config: AOTConfig, inputs: Sequence[object], descriptions: object,
    facts: Sequence[InputAliasInfo],
    merge: Callable[..., object] = runtime_wrappers.merge_view_inputs, **options: object,
) -> object:  # fmt: skip
    """A graph that writes to inputs holds only while they overlap others as they did at first.

    torch does not check that (pytorch#139789), so this adds a guard.
    """
    if not config.aot_autograd_arg_pos_to_source:  # an export, whose inputs are all apart
        return merge(config, inputs, descriptions, facts, **options)
    # Some inputs, such as random numbers, have no place where a guard could read them.
    guarded = {guard.name for guard in TracingContext.get().guards_context.dynamo_guards}
    pairs = zip(config.aot_autograd_arg_pos_to_source, facts, strict=False)
    writes = {each: fact.mutates_data for each, fact in pairs if each and each.name in guarded}

    def add_guard(builder: GuardBuilder, _: object) -> None:
        sources = [each for each in writes if type(builder.get(each)) in _PLAIN_TENSORS]
        written = [at for at, source in enumerate(sources) if writes[source]]
        expected = overlaps([*map(builder.get, sources)], written)
        code = f"___overlap_as_traced([{', '.join(source.name for source in sources)}])"
        names = {"___overlap_as_traced": lambda given: overlaps(given, written) == expected}
        builder.add_python_lambda_leaf_guard_to_root([code], [code], _get_closure_vars() | names)

    if len(writes) > 1 and any(writes.values()):
        install_guard(next(iter(writes)).make_guard(add_guard))
    return merge(config, inputs, descriptions, facts, **options)


def _merged_metadata(
    *arguments: object,
    create: Callable[
        ..., tuple[ViewAndMutationMeta, list[int]]
    ] = runtime_wrappers.create_synthetic_base_metadata,
) -> tuple[ViewAndMutationMeta, list[int]]:
    """Inputs that overlap are merged into one. torch would take a result that is a view of one of
    them from the merged one, by the same steps (pytorch#198095). Without those, it uses the
    strides.
    """
    facts, changed_layouts = create(*arguments)
    facts.output_info = [
        dataclasses.replace(each, view_meta_sequence=None) for each in facts.output_info
    ]
    return facts, changed_layouts


def _pool_indices(
    offsets: ir.TensorBox, window: Sequence[int], extents: Sequence[sympy.Expr],
    place_of: Callable[..., list[sympy.Expr]],
    lower: Callable[..., ir.TensorBox] = lowering._pool_offsets_to_indices,
) -> ir.TensorBox:  # fmt: skip
    """In a window of only -inf, Inductor picks the padding. Eager torch picks the first element.

    No issue is known for Inductor. pytorch#23161 settled what is right.
    """

    def inside(index: Sequence[sympy.Expr], taps: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        corners = (place_of(index, [tap] * len(taps)) for tap in (0, 1))
        dilations = [sympy.sympify(second - first) for first, second in zip(*corners, strict=True)]
        return [
            Max(at, Mod(at + size * dilation, dilation)) if dilation.is_Integer else at
            for at, size, dilation in zip(place_of(index, taps), window, dilations, strict=True)
        ]

    return lower(offsets, window, extents, inside)


def _masked(
    mask: CSEVariable,
    body: object,
    other: float,
    masked: Callable[..., CSEVariable] = TritonKernelOverrides.masked,
) -> CSEVariable:
    """Inductor forgets the mask of a load of what the same kernel has stored (pytorch#189895)."""
    result = masked(mask, body, other)
    if any(result is stored for stored in V.kernel.cse.store_cache.values()):
        return V.ops.where(mask, result, V.ops.constant(other, result.dtype))
    return result
