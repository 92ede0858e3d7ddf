"""Puts our operators in place of the products, convolutions and attention of an ATen graph."""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..kernels.tiles import FEW_ROWS
from . import inductor, lowerings, volumes
from .complex_numbers import split_complex
from .constants import Constants
from .decompositions import attention_scores
from .epilogues import KEPT_WHOLE, find_epilogue
from .operators import ours

aten = torch.ops.aten
_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_PRODUCTS = (aten.mm.default, aten.bmm.default)
_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default
_GROUPED_PRODUCTS = ("aten._grouped_mm.default", "transformers.grouped_mm_fallback.default")
_READS_STRIDES = (aten.as_strided, aten.as_strided_scatter, aten.as_strided_copy)


class Replacement(NamedTuple):
    node: Node
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def rewrite(module: GraphModule, inputs: list[Any], constants: Constants, weights: str) -> None:
    """Images become channels-last on the way, and go back only where their strides can be seen."""
    inductor.views_to_reshapes(module)
    graph = module.graph
    graph.eliminate_dead_code()
    seen = [
        (user, at, source.meta["val"].stride())
        for user, at, source in _operands_with_visible_strides(graph)
    ]
    for child in branches(module):
        _spell_out_slices(child.graph)
        split_complex(child.graph, constants.weights, _inline)
        # A replacement may have products of its own.
        while _replace_all(child.graph, constants, weights, keep_strides=child is not module):
            child.recompile()
        if child is not module:
            _drop_offsets(child)
    inductor.propagate_shapes(module, inputs)
    for user, at, strides in seen:
        operands = list(user.args[0] if user.op == "output" else user.args)
        if not inductor.same_strides(operands[at].meta["val"], strides):
            with graph.inserting_before(user):
                operands[at] = inductor.with_strides(graph, operands[at], strides)
            user.args = (tuple(operands),) if user.op == "output" else tuple(operands)
    module.recompile()


def branches(module: GraphModule) -> Iterator[GraphModule]:
    """The module and those of its control flow, each once its parent has been rewritten."""
    yield module
    for node in module.graph.find_nodes(op="get_attr"):
        if isinstance(child := operator.attrgetter(node.target)(module), GraphModule):
            yield from branches(child)


def _spell_out_slices(graph: Graph) -> None:
    """Inductor fails on a bound of `None` if the other one depends on data."""
    for node in graph.find_nodes(op="call_function", target=aten.slice.Tensor):
        for at, bound in (2, 0), (3, sys.maxsize):
            if at < len(node.args) and node.args[at] is None:
                node.update_arg(at, bound)


def _drop_offsets(branch: GraphModule) -> None:
    """Inductor would add the offset of a branch's result twice."""

    def from_the_start(result: Node) -> Node:
        value = result.meta.get("val")
        if not torch.is_tensor(value) or str(value.storage_offset()) == "0":
            return result
        return inductor.with_strides(branch.graph, result, value.stride())

    output = branch.graph.output_node()
    with branch.graph.inserting_before(output):
        output.args = map_arg(output.args, from_the_start)
    branch.recompile()


def _operands_with_visible_strides(graph: Graph) -> Iterator[tuple[Node, int, Node]]:
    for node in graph.nodes:
        if getattr(node.target, "overloadpacket", None) in _READS_STRIDES:
            yield node, 0, node.args[0]
        elif node.op == "output":
            for at in inductor.outputs_with_fixed_strides(node):
                yield node, at, node.args[0][at]


def _replace_all(graph: Graph, constants: Constants, weights: str, *, keep_strides: bool) -> bool:
    """Returns whether there was anything to replace."""
    constants.survey(graph)
    planned = {each.node: each for each in _Planner(graph, constants, weights).replacements()}
    replaced: dict[Node, Node] = {}
    for node in [node for node in graph.nodes if node in planned]:
        _, function, arguments = planned[node]
        with graph.inserting_before(node):
            made = _inline(graph, function, map_arg(arguments, lambda n: replaced.get(n, n)), node)
            pairs = [(node, made)]
            if isinstance(made, tuple | list):
                pairs = [(user, made[user.args[1]]) for user in node.users]
            for old, new in pairs:
                if keep_strides:
                    new = inductor.with_strides(graph, new, old.meta["val"].stride())
                old.replace_all_uses_with(new)
                replaced[old] = new
    graph.eliminate_dead_code()
    # Attention counts as random, for its dropout, and so is never dead.
    for node in [node for node in graph.nodes if node.target is _ATTENTION and node in planned]:
        graph.erase_node(node)
    graph.eliminate_dead_code()
    return bool(planned)


def _inline(graph: Graph, function: Any, arguments: tuple[Any, ...], origin: Node) -> Any:
    """Traces a function of nodes into the graph, and returns the nodes of its results."""
    sources: dict[Node, None] = {}
    map_arg(arguments, sources.setdefault)

    def of_values(*values: Any) -> Any:
        return function(*map_arg(arguments, dict(zip(sources, values, strict=True)).__getitem__))

    traced = inductor.trace(of_values, [source.meta["val"] for source in sources])
    copies = dict(zip(traced.graph.find_nodes(op="placeholder"), sources, strict=True))
    results = graph.graph_copy(traced.graph, copies)
    for copy in set(copies.values()) - sources.keys():
        copy.meta["stack_trace"] = origin.meta.get("stack_trace")
        if copy.op == "get_attr":
            graph.owning_module.register_buffer(copy.name, getattr(traced, copy.target))
            copy.target = copy.name
    return results


class _Planner:
    def __init__(self, graph: Graph, constants: Constants, weights: str) -> None:
        self._graph, self._constants, self._weights = graph, constants, weights
        self._taken: set[Node] = set()
        self._products = [node for node in graph.nodes if node.target in _PRODUCTS]
        tables = {node.args[0] for node in graph.nodes if node.target is aten.embedding.default}
        matrices = filter(None, map(self._constant_matrix, self._products))
        self._tied = tables & {_transposed_from(matrix) for matrix in matrices}

    def replacements(self) -> Iterator[Replacement]:
        for node in self._graph.nodes:
            if node in self._taken:
                continue
            if node.target in KEPT_WHOLE:
                yield Replacement(node, _decomposed, (node.target, node.args, node.kwargs))
            elif node.target is aten.embedding.default:
                # Under torch.compile the table is an input, which takes its memory anyway.
                if node.args[0] in self._tied and node.args[0].op == "get_attr":
                    arguments = (*node.args[:2], self._format(sensitive=True))
                    yield Replacement(node, lowerings.tied_embedding, arguments)
            elif node.target is _ATTENTION:
                yield self._attention(node)
            elif node.target is inductor.FLEX_ATTENTION:
                operands = map_arg(node.args, self._function_or_node)
                yield Replacement(node, inductor.dense_flex_attention, operands)
            elif str(node.target) in _GROUPED_PRODUCTS:
                a, b = node.args[:2]
                if [a.meta["val"].dim(), b.meta["val"].dim()] == [2, 3] and len(node.args) == 3:
                    packed = b in self._constants and self._repays_packing(a, b)
                    operands = (*node.args, packed)
                    yield Replacement(node, lowerings.grouped_product, operands)
            elif node.target in _PRODUCTS and _has_floats(node):
                yield self._product(node)
            elif node.target is aten.convolution.default and _has_floats(node):
                yield from self._convolution(node)
            elif node.target is aten.convolution_backward.default and _has_floats(node):
                gradient, x, weight, _, *window, transposed, _, groups, _ = node.args
                operands = (gradient, x, weight, (*window, groups), transposed)
                yield Replacement(node, _convolutions(x).convolution_backward, operands)

    def _function_or_node(self, node: Node) -> Any:
        if node.op != "get_attr":
            return node
        value = operator.attrgetter(node.target)(self._graph.owning_module)
        return value if isinstance(value, GraphModule) else node

    def _format(self, *, sensitive: bool) -> str:
        """Four bits cost the most accuracy in the layer that chooses the words."""
        return "int8" if sensitive and self._weights == "int4" else self._weights

    def _constant_matrix(self, product: Node) -> Node | None:
        """The right operand if it is constant. `matmul` may have repeated it for a batch."""
        b = product.args[1]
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

    def _product(self, node: Node) -> Replacement:
        epilogue = find_epilogue(node, -1, self._taken)
        (a, b), weights = node.args, None
        if (matrix := self._constant_matrix(node)) and self._repays_packing(a, matrix):
            is_last = node is self._products[-1] and not self._graph.output_node().meta.get(
                "is_part"
            )
            sensitive = is_last or _transposed_from(matrix) in self._tied
            b, weights = matrix, self._format(sensitive=sensitive)

        def lower(shape: Any, *arguments: Any) -> Any:
            result = lowerings.product(*arguments)
            return result if shape is None else result.reshape(shape)

        return Replacement(
            epilogue.last, lower, (epilogue.shape, a, b, weights, epilogue.operands())
        )

    def _convolution(self, node: Node) -> Iterator[Replacement]:
        x, weight, bias, stride, padding, dilation, transposed, extra, groups = node.args
        window, constant = (stride, padding, dilation, groups), weight in self._constants
        axes = x.meta["val"].dim()
        if not transposed:
            epilogue = find_epilogue(node, 1 - axes, self._taken)
            arguments = (x, weight, bias, window, constant, epilogue.operands())
            yield Replacement(epilogue.last, _convolutions(x).convolution, arguments)
        else:
            operands = (x, weight, bias, window, extra, constant)
            yield Replacement(node, _convolutions(x).transposed_convolution, operands)

    def _attention(self, node: Node) -> Replacement:
        (q, k, v), causal = node.args[:3], len(node.args) > 4 and node.args[4]
        wants_sums = any(u.target is operator.getitem and u.args[1] == 1 for u in node.users)

        def lower(q: Any, k: Any, v: Any, mask: Any, scale: Any) -> tuple[Any, ...]:
            out = ours.attention(q, k, v, mask, causal, scale)
            if not wants_sums:
                return (out,)
            scale = int(q.shape[-1]) ** -0.5 if scale is None else scale
            return out, attention_scores(q, k, causal, mask, scale).logsumexp(-1)

        options = node.kwargs.get("attn_mask"), node.kwargs.get("scale")
        return Replacement(node, lower, (q, k, v, *options))


def _convolutions(x: Node) -> Any:
    return volumes if x.meta["val"].dim() == 5 else lowerings


def _has_floats(node: Node) -> bool:
    return node.args[0].meta["val"].dtype in _FLOATS


def _transposed_from(matrix: Node) -> Node | None:
    is_transpose = matrix.target is aten.permute.default and list(matrix.args[1]) == [1, 0]
    return matrix.args[0] if is_transpose else None


def _decomposed(target: Any, arguments: Any, keywords: Any) -> Any:
    return target(*arguments, **keywords)
