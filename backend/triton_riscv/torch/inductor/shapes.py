"""Dynamic sizes: as users state them, and as tracing has bounded them."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._guards import detect_fake_mode
from torch.export import Dim, ExportedProgram
from torch.export import dynamic_shapes as specs
from torch.fx import Graph
from torch.fx.experimental.symbolic_shapes import (
    ShapeEnv,
    free_unbacked_symbols,
)
from torch.utils._pytree import KeyPath, tree_leaves, tree_map_only

from ...errors import InputError
from ...model_ir.ir import Range
from ...model_ir.sizes import Condition

Arguments = tuple[tuple[object, ...], dict[str, object]]
"""Of one call: those by position, and those by name."""
DynamicShapes = Any
"""Whatever `torch.export.export` takes as `dynamic_shapes`."""


def dynamic_dims(
    function: Callable[..., object], arguments: Arguments, given: DynamicShapes
) -> tuple[DynamicShapes, list[dict[int, Dim]]]:
    """Returns `dynamic_shapes` as a plain tree, and the `Dim` of each axis of each tensor."""
    if isinstance(given, specs.ShapesCollection | specs.AdditionalInputs):
        given = given.dynamic_shapes(function, *arguments)
    # A tensor may be given twice, and `_combine_args` changes the order of keywords.
    apart = tree_map_only(torch.Tensor, torch.Tensor.detach, arguments)
    found: dict[int, dict[int, Dim]] = {}

    def note(path: KeyPath, value: object, shape: DynamicShapes) -> None:
        if isinstance(value, Tensor) and isinstance(shape, dict | list | tuple):
            axes = shape if isinstance(shape, dict) else dict(enumerate(shape))
            rank = value.dim()
            found[id(value)] = {at % rank: dim for at, dim in axes.items() if -rank <= at < rank}
        elif isinstance(value, int) and shape not in (None, specs.Dim.STATIC):
            raise InputError(f"{path[0].key} is a number that varies; pass it as a tensor")

    if given:
        named = specs._combine_args(function, *apart)
        by_name = given if isinstance(given, dict) else dict(zip(named, given, strict=False))
        # If the names differ, `torch.export` says how.
        if by_name.keys() == named.keys():
            specs._tree_map_with_path(note, dict(named), {name: by_name[name] for name in named})
    return given, [found.get(id(x), {}) for x in tree_leaves(apart) if torch.is_tensor(x)]


def _shape_environment(graph: Graph) -> ShapeEnv:
    mode = detect_fake_mode([node.meta.get("val") for node in graph.nodes])
    return mode and mode.shape_env


def example_sizes(exported: ExportedProgram) -> dict[sympy.Symbol, sympy.Integer]:
    """The value of each symbol in the examples that were traced."""
    shapes = _shape_environment(exported.graph)
    return dict(shapes.backed_var_to_val) if shapes else {}


def simplified(exported: ExportedProgram, relations: Sequence[Condition]) -> list[Condition]:
    """In the symbols that lowering has left, and without those that depend on no input's shape."""
    shapes = _shape_environment(exported.graph)
    simple = dict.fromkeys(shapes.replace(relation) for relation in relations)
    return [each for each in simple if each.free_symbols and not free_unbacked_symbols(each)]


def size_limits(
    exported: ExportedProgram,
) -> tuple[dict[sympy.Symbol, Range], tuple[Condition, ...]]:
    """Returns the range of each free size, and what else tracing took for granted about them."""
    ranges = {
        symbol: Range(int(limits.lower), int(limits.upper) if limits.upper.is_Integer else None)
        for symbol, limits in exported.range_constraints.items()
        if symbol.is_Symbol and not free_unbacked_symbols(symbol)
    }
    if (shapes := _shape_environment(exported.graph)) is None:
        return ranges, ()
    assumed = [guard.expr for guard in shapes.guards]
    assumed += [each.expr for by in shapes.deferred_runtime_asserts.values() for each in by]
    # torch asks whether a size is 1 only to choose among strides that are then all alike.
    return ranges, tuple(
        condition
        for condition in simplified(exported, assumed)
        if not (isinstance(condition, sympy.Unequality) and condition.rhs == 1)
    )
