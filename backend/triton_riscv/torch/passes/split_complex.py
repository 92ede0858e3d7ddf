"""Complex tensors, as pairs of real ones. Fourier transforms become matrix multiplications."""

import functools
import math
import operator
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import GraphModule, Node, map_arg

from .context import Context
from .inlining import inline

aten, prims = torch.ops.aten, torch.ops.prims
_LONGEST_TRANSFORM = 2048
"""A transform's work and memory grow with the square of its length."""


class Pair(NamedTuple):
    real: Tensor
    imag: Tensor


Operand: TypeAlias = Pair | Tensor | complex
"""A complex tensor, a real one, or a number."""


def _pair(x: Operand) -> Pair:
    if torch.is_tensor(x):
        return Pair(x, torch.zeros_like(x))
    return x if isinstance(x, Pair) else Pair(x.real, x.imag)


def _multiply(a: Operand, b: Operand, times: Callable[..., Tensor] = operator.mul) -> Pair:
    if not isinstance(b, Pair | complex):
        return Pair(times(a.real, b), times(a.imag, b))
    if not isinstance(a, Pair):
        return Pair(times(a, b.real), times(a, b.imag))
    real = times(a.real, b.real) - times(a.imag, b.imag)
    return Pair(real, times(a.real, b.imag) + times(a.imag, b.real))


def _divide(a: Operand, b: Operand) -> Pair:
    if not isinstance(b, Pair | complex):
        return Pair(a.real / b, a.imag / b)
    if isinstance(b, complex):
        like = _pair(a).real
        dtype = torch.result_type(like, 1.0)
        b = Pair(torch.full((), b.real, dtype=dtype), torch.full((), b.imag, dtype=dtype))
    # Smith's method: with the ratio of the divisor's parts, no square overflows or underflows.
    a, b = _pair(a), _pair(b)
    # Where the imaginary part is the larger, both numbers are first multiplied by -i.
    is_flat = b.real.abs() >= b.imag.abs()
    a, b = (_choose(is_flat, each, Pair(each.imag, -each.real)) for each in (a, b))
    ratio = b.imag / b.real
    divisor = b.real + b.imag * ratio
    quotient = Pair((a.real + a.imag * ratio) / divisor, (a.imag - a.real * ratio) / divisor)
    return _choose(b.real == 0, Pair(a.real / 0.0, a.imag / 0.0), quotient)


def _choose(condition: Tensor, a: Pair, b: Pair) -> Pair:
    return Pair(torch.where(condition, a.real, b.real), torch.where(condition, a.imag, b.imag))


def _add(a: Operand, b: Operand, *, alpha: complex = 1) -> Pair:
    return Pair(*map(operator.add, _pair(a), _multiply(_pair(b), alpha)))


def _polar(length: Tensor, angle: Tensor) -> Pair:
    return Pair(length * angle.cos(), length * angle.sin())


def _exp(x: Pair) -> Pair:
    """The length may overflow though a part does not, so it is applied in two halves."""
    root = (x.real / 2).exp()
    result = _multiply(_polar(root, x.imag), root)
    imag = torch.where(x.imag == 0, x.imag, result.imag)
    vanishes = x.real == -math.inf
    return Pair(torch.where(vanishes, 0, result.real), torch.where(vanishes, 0, imag))


def _convert(x: Operand, dtype: torch.dtype) -> Pair | Tensor:
    parts = Pair(*(part.to(dtype.to_real()) for part in _pair(x)))
    if dtype == torch.bool:
        return parts.real | parts.imag
    return parts if dtype.is_complex else parts.real


def _view(x: Pair | Tensor, dtype: torch.dtype) -> Operand:
    real = torch.stack(x, -1).flatten(-2) if isinstance(x, Pair) else x
    real = real.view(dtype.to_real())
    return Pair(*real.unflatten(-1, (-1, 2)).unbind(-1)) if dtype.is_complex else real


def _waves(given: int, wanted: int, length: int, sign: int) -> Pair:
    """The roots of unity, as [given, wanted]. Those at quarter turns are exact."""
    at = torch.arange(length)
    angles = at.double() * (sign * 2 * math.pi / length)
    roots = Pair(angles.cos(), angles.sin())
    roots = _choose(4 * at % length == 0, _each(aten.round, roots), roots)
    turns = torch.arange(given)[:, None] * torch.arange(wanted) % length
    return Pair(roots.real[turns], roots.imag[turns])


def _has_real_wave(count: int, length: int) -> Tensor:
    """Whether each of the first places is the first of all or the middle one."""
    return 2 * torch.arange(count) % length == 0


def _along(x: Operand, axis: int, length: int, wanted: int, sign: int, normalization: int) -> Pair:
    parts = _each(aten.movedim, _pair(x), axis, -1)
    given = parts.real.shape[-1]
    waves = _multiply(_waves(given, wanted, length, sign), length ** (-normalization / 2))
    cosines, sines = (part.to(parts.real.dtype) for part in waves)

    def times_sines(part: Tensor) -> Tensor:
        """Leaves out the rows and columns of zeros, which would pass on a NaN or an infinity."""
        product = torch.where(_has_real_wave(given, length), 0, part) @ sines
        return torch.where(_has_real_wave(wanted, length), 0, product)

    real, imag = parts.real @ cosines, times_sines(parts.real)
    if isinstance(x, Pair):
        real, imag = real - times_sines(parts.imag), imag + parts.imag @ cosines
    return _each(aten.movedim, Pair(real, imag), -1, axis)


def _transform(x: Pair, axes: list[int], normalization: int, forward: bool) -> Pair:
    for axis in axes:
        length = x.real.shape[axis]
        x = _along(x, axis, length, length, -1 if forward else 1, normalization)
    return x


def _from_real(x: Tensor, axes: list[int], normalization: int, onesided: bool) -> Operand:
    length = x.shape[axes[-1]]
    half = _along(x, axes[-1], length, length // 2 + 1 if onesided else length, -1, normalization)
    return _transform(half, axes[:-1], normalization, True)


def _to_real(x: Pair, axes: list[int], normalization: int, length: int) -> Tensor:
    """Each frequency but the first and the middle one stands for its mirror image too."""
    x, axis = _transform(x, axes[:-1], normalization, False), axes[-1] % x.real.dim()
    half = _each(aten.narrow, x, axis, 0, length // 2 + 1)
    copies = torch.where(_has_real_wave(length // 2 + 1, length), 1, 2)
    both = _multiply(half, copies.reshape(-1, *[1] * (x.real.dim() - axis - 1)))
    return _along(both, axis, length, length, 1, normalization).real


def _each(
    operation: Callable[..., Tensor],
    x: Pair | list[Operand],
    *arguments: object,
    **keywords: object,
) -> Pair:
    parts = x if isinstance(x, Pair) else zip(*map(_pair, x), strict=True)
    return Pair(*(operation(part, *arguments, **keywords) for part in parts))


def _reduce(
    operation: Callable[..., Tensor],
    x: Pair | Tensor,
    *arguments: object,
    dtype: torch.dtype | None = None,
) -> Operand:
    x = x if dtype is None else _convert(x, dtype)
    return _each(operation, x, *arguments) if isinstance(x, Pair) else operation(x, *arguments)


_LINEAR = (
    *(aten.reshape.default, aten.permute.default, aten.expand.default, aten.slice.Tensor),
    *(aten.select.int, aten.unsqueeze.default, aten.squeeze.dim, aten.squeeze.dims),
    *(aten.index.Tensor, aten.cat.default, aten.clone.default, aten.alias.default),
    *(aten.neg.default, prims.rev.default, aten.squeeze.default, aten.unfold.default),
    aten._unsafe_index.Tensor,
)
_REDUCTIONS = aten.sum.default, aten.sum.dim_IntList, aten.mean.default, aten.mean.dim
_TRANSFORMS = {
    aten._fft_r2c.default: _from_real,
    aten._fft_c2c.default: _transform,
    aten._fft_c2r.default: _to_real,
}
_RULES: dict[OpOverload, Callable[..., Operand]] = {
    **{operation: functools.partial(_each, operation) for operation in _LINEAR},
    **{operation: functools.partial(_reduce, operation) for operation in _REDUCTIONS},
    **_TRANSFORMS,
    aten.view_as_complex.default: lambda x: Pair(*x.unbind(-1)),
    aten.view_as_real.default: lambda x: torch.stack(x, -1),
    aten.view.dtype: _view,
    prims.convert_element_type.default: _convert,
    aten.complex.default: lambda *parts: Pair(*torch.broadcast_tensors(*parts)),
    aten.polar.default: _polar,
    aten._conj.default: lambda x: Pair(x.real, -x.imag),
    aten._conj_physical.default: lambda x: Pair(x.real, -x.imag),
    aten.constant_pad_nd.default: lambda x, pad, value=0: Pair(
        aten.constant_pad_nd(x.real, pad, value.real), aten.constant_pad_nd(x.imag, pad, value.imag)
    ),
    aten.abs.default: lambda x: torch.hypot(*x),
    aten.exp.default: _exp,
    aten.add.Tensor: _add,
    aten.sub.Tensor: lambda a, b, alpha=1: _add(a, b, alpha=-alpha),
    aten.mul.Tensor: _multiply,
    aten.div.Tensor: _divide,
    aten.mm.default: functools.partial(_multiply, times=aten.mm),
    aten.bmm.default: functools.partial(_multiply, times=aten.bmm),
}


def _is_complex(node: Node) -> bool:
    return torch.is_tensor(value := node.meta.get("val")) and bool(value.is_complex())


def _has_rule(node: Node) -> bool:
    if node.target not in _TRANSFORMS:
        return node.target in _RULES
    shapes = node.args[0].meta["val"].shape, node.meta["val"].shape
    lengths = [shape[axis] for shape in shapes for axis in node.args[1]]
    return all(isinstance(length, int) and length <= _LONGEST_TRANSFORM for length in lengths)


def _apply(
    rule: Callable[..., Tensor],
    dtype: torch.dtype,
    arguments: tuple[object, ...],
    keywords: dict[str, object],
) -> Operand:
    result = rule(*arguments, **keywords)
    return tuple(_convert(result, dtype)) if dtype.is_complex else result.to(dtype)


def split_complex(module: GraphModule, context: Context) -> None:
    """Does nothing unless no complex tensor would be left but weights, which are folded."""
    graph, fixed = module.graph, context.constants.weights
    # An export's trace has one for each `.to()`, and has checked it already.
    for check in graph.find_nodes(op="call_function", target=aten._assert_tensor_metadata.default):
        if _is_complex(check.args[0]):
            graph.erase_node(check)
    weights = [node for node in graph.nodes if node in fixed and _is_complex(node)]
    concerned = [
        node
        for node in graph.nodes
        if node not in weights and any(map(_is_complex, (node, *node.all_input_nodes)))
    ]
    if not all(map(_has_rule, concerned)):
        return
    pairs: dict[Node, Pair] = {}
    for node in weights:
        with graph.inserting_before(min(node.users, default=node)):
            pairs[node] = Pair(
                *inline(graph, lambda x: (x.real.clone(), x.imag.clone()), (node,), node)
            )
    for node in concerned:
        given = map_arg((node.args, node.kwargs), lambda each: pairs.get(each, each))
        with graph.inserting_before(node):
            made = inline(
                graph, _apply, (_RULES[node.target], node.meta["val"].dtype, *given), node
            )
        if _is_complex(node):
            pairs[node] = Pair(*made)
        else:
            node.replace_all_uses_with(made)
    graph.eliminate_dead_code()
