"""Variants of a function for dynamic sizes of 0 and 1.

torch traces and simplifies as if each dynamic size were at least 2. So the module is traced again
for each choice of smaller values, with those sizes fixed, and a call goes to the trace that fits.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy
import torch
from torch import Tensor
from torch.export import Dim, ExportedProgram, ShapesCollection
from torch.utils._pytree import tree_leaves, tree_map_only

from ...model_ir.ir import Function, Range
from ..inductor.shapes import Arguments, DynamicShapes, example_sizes

MAX_VARIANTS = 31
"""Enough for five sizes of 1, or for three that are 0 or 1."""

Dims = Sequence[dict[int, Dim]]
"""For each tensor among the arguments, the `Dim` of each axis that has one."""


class SmallExample(NamedTuple):
    arguments: Arguments
    dynamic_shapes: DynamicShapes


class _Axis(NamedTuple):
    size: sympy.Expr
    least: int
    most: int | None


def widened(arguments: Arguments, dims: Dims) -> Arguments:
    """torch would fix a dynamic size whose example is 0 or 1, so that gets an example of 2."""
    shapes = [list(tensor.shape) for tensor in _tensors(arguments)]
    axes = [
        (shape, axis, dim)
        for shape, by_axis in zip(shapes, dims, strict=True)
        for axis, dim in by_axis.items()
    ]
    roots = {
        _root(dim)
        for shape, axis, dim in axes
        if isinstance(dim, Dim) and shape[axis] < _size_at(dim, 2)
    }
    for shape, axis, dim in axes:
        if isinstance(dim, Dim) and _root(dim) in roots and _root(dim).min < 2:
            shape[axis] = _size_at(dim, 2)
        elif getattr(dim, "type", None) == Dim.DYNAMIC.type:
            shape[axis] = max(shape[axis], 2)
    return _with_shapes(arguments, shapes)


def small_examples(
    exported: ExportedProgram, arguments: Arguments, dims: Dims
) -> Iterator[SmallExample]:
    """One for each choice of small sizes. The likelier come first: ones, and few of them."""
    inputs = _input_axes(exported, dims)
    axes = [axis for shape in inputs for axis in shape]
    hints = example_sizes(exported)
    symbols = list(dict.fromkeys(s for axis in axes for s in sympy.ordered(axis.size.free_symbols)))
    values = {symbol: _small_values(symbol, axes) for symbol in symbols}
    for choice in itertools.islice(_choices(values), MAX_VARIANTS):
        sizes = [[axis.size.xreplace(choice) for axis in shape] for shape in inputs]
        shapes = [[int(size.xreplace(hints)) for size in shape] for shape in sizes]
        examples, free = _with_shapes(arguments, shapes), ShapesCollection()
        for tensor, shape, own_axes in zip(_tensors(examples), sizes, inputs, strict=True):
            free[tensor] = {
                at: Dim.AUTO(min=axis.least, max=axis.most)
                for at, (size, axis) in enumerate(zip(shape, own_axes, strict=True))
                if size.free_symbols
            }
        yield SmallExample(examples, free)


def with_variants(function: Function, variants: Sequence[Function]) -> Function:
    """The function for the sizes that it was traced for, and the variants for smaller ones."""

    def as_traced(each: Function) -> Function:
        sizes = [sympy.sympify(size) for view in each.inputs for size in view.shape]
        ranges = {
            symbol: Range(max(low, _least_traced(symbol, sizes)), high)
            for symbol, (low, high) in each.ranges.items()
        }
        return replace(each, ranges=ranges)

    def free_sizes(each: Function) -> int:
        return sum(not isinstance(size, int) for view in each.inputs for size in view.shape)

    ordered = sorted(variants, key=free_sizes)
    return replace(as_traced(function), variants=tuple(map(as_traced, ordered)))


def _tensors(arguments: Arguments) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(arguments) if torch.is_tensor(leaf)]


def _with_shapes(arguments: Arguments, shapes: Sequence[Sequence[int]]) -> Arguments:
    """Tracing reads no elements. It would keep strides and aliases, which inputs do not have."""
    remaining = iter(shapes)
    args, kwargs = tree_map_only(torch.Tensor, lambda x: x.new_zeros(next(remaining)), arguments)
    return args, kwargs


def _root(dim: Dim) -> Dim:
    return getattr(dim, "root", dim)


def _size_at(dim: Dim, root: int) -> int:
    return int(dim.fn(root)) if _root(dim) is not dim else root


def _input_axes(exported: ExportedProgram, dims: Dims) -> list[list[_Axis]]:
    given = exported.graph_signature.user_inputs
    values = [n.meta["val"] for n in exported.graph.find_nodes(op="placeholder") if n.name in given]

    def axis(size: torch.SymInt | int, dim: Dim) -> _Axis:
        least, most = getattr(dim, "min", None), getattr(dim, "max", None)
        formula = size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size)
        return _Axis(formula, least or 0, most if isinstance(most, int) else None)

    return [
        [axis(size, by_axis.get(at)) for at, size in enumerate(tensor.shape)]
        for tensor, by_axis in zip(filter(torch.is_tensor, values), dims, strict=True)
    ]


def _least_traced(symbol: sympy.Symbol, sizes: Sequence[sympy.Expr]) -> int:
    """From this value on, neither the symbol nor a size that is linear in it is below 2."""
    linear = [size for size in sizes if size.free_symbols == {symbol} and size.coeff(symbol) > 0]
    return next(
        value
        for value in itertools.count(2)
        if all(size.xreplace({symbol: sympy.Integer(value)}) >= 2 for size in linear)
    )


def _small_values(symbol: sympy.Symbol, axes: Sequence[_Axis]) -> list[sympy.Integer]:
    """Those below what was traced that the user's dimensions allow, from the greatest."""
    own = [axis for axis in axes if axis.size.free_symbols == {symbol}]
    values = map(sympy.Integer, reversed(range(_least_traced(symbol, [a.size for a in own]))))
    return [v for v in values if all(a.size.xreplace({symbol: v}) >= a.least for a in own)]


def _choices(
    values: dict[sympy.Symbol, list[sympy.Integer]],
) -> Iterator[dict[sympy.Symbol, sympy.Integer]]:
    """Values for one symbol or more. All choices without a 0 come before those with one."""
    for wants_zero in False, True:
        for count in range(1, len(values) + 1):
            for symbols in itertools.combinations(values, count):
                for chosen in itertools.product(*(values[symbol] for symbol in symbols)):
                    if (0 in chosen) == wants_zero:
                        yield dict(zip(symbols, chosen, strict=True))
