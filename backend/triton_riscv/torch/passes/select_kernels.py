"""Puts our operators in place of matrix multiplications, convolutions and attention."""

import math
import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import NamedTuple

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ...kernels.operands import Extent
from ...kernels.packing import Packed
from ...kernels.tiles import FEW_ROWS
from ..decompositions.attention import attention_scores
from ..decompositions.table import KEPT_WHOLE
from ..inductor import graphs
from ..operators import QUANTISED_LINEAR, Window, ours
from .context import Context
from .inlining import inline
from .quantisation import UNQUANTISED, choose_format, choose_plain_format, is_output_layer
from .selection import convolution_3d, integer_layers, lowerings
from .selection.epilogues import Fused, find_epilogue

aten = torch.ops.aten
_ROWS_THAT_REPAY_A_COPY = 1024  # of attention's keys and values
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_MATMULS = (aten.mm.default, aten.bmm.default)
_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default
_GROUPED_MATMULS = ("aten._grouped_mm.default", "transformers.grouped_mm_fallback.default")


class Replacement(NamedTuple):
    node: Node
    function: Callable[..., object]
    arguments: tuple[object, ...]
    head: Node | None = None
    """Where the replaced operations begin, if `node` is the end of an epilogue."""


def select_kernels(module: GraphModule, context: Context) -> None:
    # A replacement may have matrix multiplications of its own.
    while _replace_all(module.graph, context, keep_strides=module is not context.root):
        module.recompile()


def _replace_all(graph: Graph, context: Context, *, keep_strides: bool) -> bool:
    """Returns whether there was anything to replace."""
    context.constants.survey(graph)
    planned = {each.node: each for each in _Selector(graph, context).replacements()}
    replaced: dict[Node, Node] = {}
    for node in [node for node in graph.nodes if node in planned]:
        _, function, arguments, head = planned[node]
        with graph.inserting_before(node):
            operands = map_arg(arguments, lambda each: replaced.get(each, each))
            made = inline(graph, function, operands, head or node)
            pairs = [(node, made)]
            if isinstance(made, tuple | list):
                pairs = [(user, made[user.args[1]]) for user in node.users]
            for old, new in pairs:
                if keep_strides:
                    new = graphs.with_strides(graph, new, old.meta["val"].stride())
                old.replace_all_uses_with(new)
                replaced[old] = new
    graph.eliminate_dead_code()
    # Attention counts as random, for its dropout, and so is never dead.
    for node in [node for node in graph.nodes if node.target is _ATTENTION and node in planned]:
        graph.erase_node(node)
    graph.eliminate_dead_code()
    return bool(planned)


class _Selector:
    def __init__(self, graph: Graph, context: Context) -> None:
        self._graph, self._context, self._constants = graph, context, context.constants
        self._taken: set[Node] = set()
        self._matmuls = [node for node in graph.nodes if node.target in _MATMULS]
        tables = {node.args[0] for node in graph.nodes if node.target is aten.embedding.default}
        matrices = filter(None, map(self._constant_matrix, self._matmuls))
        self._tied = tables & {_transposed_from(matrix) for matrix in matrices}

    def replacements(self) -> Iterator[Replacement]:
        for node in self._graph.nodes:
            if node in self._taken:
                continue
            if node.target in KEPT_WHOLE:
                yield Replacement(node, _decomposed, (node.target, node.args, node.kwargs))
            elif node.target is aten.embedding.default:
                # Under torch.compile the table is an input, which takes its memory anyway.
                if node.args[0].op == "get_attr":
                    yield from self._embedding(node)
            elif node.target in integer_layers.PLAIN_FORMS:
                yield Replacement(node, integer_layers.PLAIN_FORMS[node.target], node.args)
            elif node.target is _ATTENTION:
                yield self._attention(node)
            elif node.target is graphs.FLEX_ATTENTION:
                operands = map_arg(node.args, self._function_or_node)
                yield Replacement(node, graphs.dense_flex_attention, operands)
            elif str(node.target) in _GROUPED_MATMULS:
                a, b = node.args[:2]
                if [a.meta["val"].dim(), b.meta["val"].dim()] == [2, 3] and len(node.args) == 3:
                    packed = b in self._constants and self._repays_packing(a, b)
                    operands = (*node.args, packed)
                    yield Replacement(node, lowerings.grouped_matmul, operands)
            elif node.target in _MATMULS and _has_floats(node):
                yield self._matmul(node)
            elif node.target is QUANTISED_LINEAR:
                yield self._quantised_linear(node)
            elif node.target is aten.convolution.default and _has_floats(node):
                yield from self._convolution(node)
            elif node.target is aten.convolution_backward.default and _has_floats(node):
                yield _convolution_backward(node)

    def _embedding(self, node: Node) -> Iterator[Replacement]:
        table, ids, *_ = node.args
        value, wanted = table.meta["val"], self._context.weight_format
        if table in self._tied:
            chosen = choose_format(value.T, wanted, chooses_words=True)
        else:
            chosen = choose_plain_format(value, wanted)
            # One that is also read otherwise would be stored twice.
            is_only_looked_up = all(user.target is node.target for user in table.users)
            if chosen is UNQUANTISED or table not in self._constants or not is_only_looked_up:
                return
        yield Replacement(node, lowerings.embedding, (table, ids, chosen.name))

    def _function_or_node(self, node: Node) -> Node | GraphModule:
        if node.op != "get_attr":
            return node
        value = operator.attrgetter(node.target)(self._graph.owning_module)
        return value if isinstance(value, GraphModule) else node

    def _constant_matrix(self, matmul: Node) -> Node | None:
        """The right operand if it is constant. `matmul` may have repeated it for a batch."""
        b = matmul.args[1]
        shape = b.meta["val"].shape[-2:]
        while b.meta["val"].dim() > 2 and b.target in (aten.reshape.default, aten.expand.default):
            b = b.args[0]
            if tuple(map(str, b.meta["val"].shape[-2:])) != tuple(map(str, shape)):
                return None
        return b if b.meta["val"].dim() == 2 and b in self._constants else None

    def _repays_packing(self, a: Node, b: Node) -> bool:
        """For a few rows, comparing a matrix with its copy takes longer than multiplying by it."""
        rows, matrices = a.meta["val"].shape[:-1], b.meta["val"].shape[:-2]
        are_few = statically_known_true(math.prod(rows) <= FEW_ROWS * math.prod(matrices))
        return self._constants.frozen or not are_few

    def _integer_matrix(self, a: Node, b: Node) -> integer_layers.Weights | None:
        """One with a scale for each output is the transpose of `torch.nn.Linear`'s own weight."""
        source = None if b in self._constants else _transposed_from(b)
        weights = integer_layers.find_weights(a, source or b, self._context)
        return weights if weights and isinstance(weights.scales, Node) == bool(source) else None

    def _matmul(self, node: Node) -> Replacement:
        epilogue = find_epilogue(node, -1, self._taken)
        (a, b), weights = node.args, None
        if integers := node.target is aten.mm.default and self._integer_matrix(a, b):
            last, layer = integer_layers.find_layer(a, integers, epilogue, self._taken)

            def lower_integers(shape: list[Extent] | None, layer: integer_layers.Layer) -> Tensor:
                result = integer_layers.linear(layer)
                return result if shape is None else result.reshape(shape)

            return Replacement(last, lower_integers, (epilogue.shape, layer), node)
        if (matrix := self._constant_matrix(node)) and self._repays_packing(a, matrix):
            is_tied = _transposed_from(matrix) in self._tied
            chooses_words = is_tied or is_output_layer(node, self._matmuls, self._context)
            wanted = self._context.weight_format
            chosen = choose_format(matrix.meta["val"], wanted, chooses_words=chooses_words)
            b, weights = matrix, chosen.name

        def lower(shape: list[Extent] | None, a: Tensor, b: Tensor, fused: Fused) -> Tensor:
            result = lowerings.matmul(a, b, weights, fused)
            return result if shape is None else result.reshape(shape)

        return Replacement(epilogue.last, lower, (epilogue.shape, a, b, epilogue.operands()), node)

    def _quantised_linear(self, node: Node) -> Replacement:
        epilogue = find_epilogue(node, -1, self._taken)
        a, columns, values, scales, column_scales = node.args
        packed = Packed(columns, values, scales, column_scales=column_scales)

        def lower(shape: list[Extent] | None, a: Tensor, packed: Packed, fused: Fused) -> Tensor:
            result = lowerings.packed_matmul(a, packed, fused)
            return result if shape is None else result.reshape(shape)

        operands = (epilogue.shape, a, packed, epilogue.operands())
        return Replacement(epilogue.last, lower, operands, node)

    def _convolution(self, node: Node) -> Iterator[Replacement]:
        x, weight, bias, stride, padding, dilation, transposed, extra, groups = node.args
        window, constant = Window(stride, padding, dilation, groups), weight in self._constants
        axes = x.meta["val"].dim()
        if not transposed:
            epilogue = find_epilogue(node, 1 - axes, self._taken)
            if weights := axes < 5 and integer_layers.find_weights(x, weight, self._context):
                last, layer = integer_layers.find_layer(x, weights, epilogue, self._taken)
                yield Replacement(last, integer_layers.convolution, (layer, bias, window), node)
                return
            chosen = choose_plain_format(weight.meta["val"], self._context.weight_format)
            if weight.meta["val"].shape[1] == 1:  # a depthwise kernel takes no scales
                chosen = UNQUANTISED
            weight_format = chosen.name if constant else None
            arguments = (x, weight, bias, window, weight_format, epilogue.operands())
            yield Replacement(epilogue.last, _convolutions(x).convolution, arguments, node)
        else:
            operands = (x, weight, bias, window, extra, constant)
            yield Replacement(node, _convolutions(x).transposed_convolution, operands)

    def _attention(self, node: Node) -> Replacement:
        (q, k, v), causal = node.args[:3], len(node.args) > 4 and node.args[4]
        wants_sums = any(u.target is operator.getitem and u.args[1] == 1 for u in node.users)

        def lower(
            q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float | None
        ) -> tuple[Tensor, ...]:
            is_long = isinstance(rows := q.shape[2], int) and rows >= _ROWS_THAT_REPAY_A_COPY
            out = (ours.long_attention if is_long else ours.attention)(q, k, v, mask, causal, scale)
            if not wants_sums:
                return (out,)
            scale = int(q.shape[-1]) ** -0.5 if scale is None else scale
            return out, attention_scores(q, k, causal, mask, scale).logsumexp(-1)

        options = node.kwargs.get("attn_mask"), node.kwargs.get("scale")
        return Replacement(node, lower, (q, k, v, *options))


def _convolution_backward(node: Node) -> Replacement:
    gradient, x, weight, _, stride, padding, dilation, transposed, _, groups, _ = node.args
    operands = (gradient, x, weight, Window(stride, padding, dilation, groups), transposed)
    return Replacement(node, _convolutions(x).convolution_backward, operands)


def _convolutions(x: Node) -> ModuleType:
    return convolution_3d if x.meta["val"].dim() == 5 else lowerings


def _has_floats(node: Node) -> bool:
    return node.args[0].meta["val"].dtype in _FLOATS


def _transposed_from(matrix: Node) -> Node | None:
    is_transpose = matrix.target is aten.permute.default and list(matrix.args[1]) == [1, 0]
    return matrix.args[0] if is_transpose else None


def _decomposed(
    target: Callable[..., Tensor], arguments: tuple[object, ...], keywords: dict[str, object]
) -> Tensor:
    return target(*arguments, **keywords)
