"""Our use of Inductor and Dynamo. Their names are private, so we check torch's version."""

# ruff: noqa: E402
import torch

from ..errors import CompileError, InputError, SettingError

_TESTED = "2.13"
if torch.__version__.split(".")[:2] != _TESTED.split("."):
    raise SettingError(
        f"triton_riscv compiles models with torch {_TESTED} only, whose private interfaces it was "
        f"tested with, but this is torch {torch.__version__}; run `triton-riscv bootstrap`"
    )

import ast
import contextlib
import dataclasses
import functools
import hashlib
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import sympy
from torch._decomp import get_decompositions
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo import config as dynamo_config
from torch._export.passes import lift_constants_pass
from torch._export.utils import _compiling_state_context
from torch._functorch import config as autograd_config
from torch._guards import detect_fake_mode
from torch._higher_order_ops import triton_kernel_wrap
from torch._higher_order_ops.flex_attention import flex_attention, sdpa_dense
from torch._inductor import compile_fx, ir, lowering
from torch._inductor.choices import InductorChoices
from torch._inductor.codegen import wrapper_fxir
from torch._inductor.codegen.triton import FixedTritonConfig
from torch._inductor.codegen.wrapper import WrapperLine
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.exc import InductorError, LoweringException
from torch._inductor.fx_passes.post_grad import view_to_reshape
from torch._inductor.graph import GraphLowering
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import V
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.export import dynamic_shapes as specs
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import _ModuleNotInstalledAsSubmoduleError, make_fx
from torch.fx.experimental.symbolic_shapes import (
    free_unbacked_symbols,
    optimization_hint,
    statically_known_true,
)
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils._sympy.functions import FloorDiv, Max, Min

from ..kernels.tiles import inductor_blocks
from . import corrections, marks
from .decompositions import DECOMPOSITIONS
from .epilogues import KEPT_WHOLE
from .operators import OPERATORS
from .parts import CALL
from .program import is_float
from .writes import keep_old_values

AtenCompiler = Callable[[GraphModule, list[Any], Sequence[int], Callable[..., Any]], Any]
"""Takes a graph, its example inputs, which of them are weights, and Inductor's code generator."""

_SETTINGS = {
    "cpu_backend": "triton",
    "cpp_wrapper": False,
    # Worker processes would keep the target that they began with.
    "compile_threads": 1,
    # These reach Inductor's templates, one of which drops a convolution's bias, and oneDNN.
    "max_autotune": False,
    "max_autotune_gemm": False,
    "freezing": False,
    "pattern_matcher": False,
    "layout_optimization": False,
    "comprehensive_padding": False,
    # It takes x * 0 for 0 even if x is NaN, and an export's state of one element for a constant.
    "joint_graph_constant_folding": False,
    # Its running variance is NaN for large means, and its running mean of nothing is 0.
    "mtia.disable_welford_reduction": True,
    # Timing a kernel would be slow under an emulator, and make the code differ from run to run.
    "max_autotune_pointwise": False,
    "coordinate_descent_tuning": False,
    "triton.autotune_at_compile_time": False,
    "split_reductions": False,
    "unroll_reductions_threshold": 10,  # a pool of 3 x 3
    "cpp.fallback_scatter_reduce_sum": False,
    "triton.decompose_sort_ops": True,
}
_NO_ARITHMETIC = re.compile(r"aten\.(randint\.low_out|view\.dtype|set_|_assert_|reshape|resize_)")
"""The first draws the seeds of a graph's random numbers."""

real_tensors = unset_fake_temporarily
FLEX_ATTENTION, dense_flex_attention = flex_attention, sdpa_dense

# Otherwise Dynamo runs a recurrent layer on the host, and may never call the backend to say so.
dynamo_config.allow_rnn = True


class _Choices(InductorChoices):  # type: ignore[misc]
    """Gives each kernel one block size."""

    @staticmethod
    def reduction_split_factor(*_: Any, **__: Any) -> int:
        """The programs of a split scan would wait for each other."""
        return 1

    def triton_kernel_kwargs(
        self, kernel_cls: Any, features: Any, groups: Any, kernel_kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        extents = {
            axis.upper(): int(size) if V.graph.sizevars.simplify(size).is_number else None
            for axis, size in groups[0].items()
            if features.is_reduction() or not axis.startswith("r")
        }
        along_rows = features.is_reduction() and (
            features.get_reduction_hint(kernel_kwargs.get("tiling_scores")) == ReductionHint.INNER
        )
        whole = kernel_kwargs.get("override_persistent_reduction")
        sizes, whole = inductor_blocks(extents, along_rows, whole)
        blocks = {f"{axis}BLOCK": size for axis, size in sizes.items()}
        return kernel_kwargs | {
            "fixed_config": FixedTritonConfig(blocks),
            "override_persistent_reduction": whole,
        }


def _is_larger_stride(left: Any, right: Any, ask: Any = ir.Layout._stride_expr_ge_or_false) -> Any:
    """Inductor also tries a remainder, on which SymPy fails for a strided convolution's sizes."""
    if free_unbacked_symbols([left, right]):
        return ask(left, right)
    return V.graph.sizevars.guard_or_false(sympy.Ge(left, right))


def _require_dense(dense: frozenset[int], _: Node, *arguments: Any, **keywords: Any) -> Any:
    return [
        ir.ExternKernel.require_contiguous(value)
        if at in dense and isinstance(value, ir.IRNode)
        else value
        for at, value in enumerate(arguments)
    ], keywords


for _operator, (_, _dense) in OPERATORS.items():
    lowering.make_fallback(_operator, functools.partial(_require_dense, _dense), warn=False)


@functools.cache
def _decompositions() -> dict[Any, Any]:
    # Inductor's own leaves bfloat16 to the host.
    plain = get_decompositions([torch.ops.aten.index_add.default])
    return dict(select_decomp_table()) | dict(plain) | DECOMPOSITIONS


@functools.cache
def _cache_tag() -> str:
    """Inductor's cache knows the graph and the settings, but not our choices."""
    files = map(Path, (__file__, corrections.__file__, inductor_blocks.__code__.co_filename))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def compile_with(
    module: GraphModule, inputs: list[Any], compile_aten: AtenCompiler, **settings: Any
) -> Any:
    """Has `compile_aten` compile the forward graph now, and a backward one when it is needed."""

    def inner(aten: GraphModule, examples: Sequence[Any], **keywords: Any) -> Any:
        # In training the weights change at every step.
        fixed = keywords["static_input_idxs"] if keywords.get("is_inference") else ()

        def generate(rewritten: GraphModule, values: Sequence[Any]) -> Any:
            for each in rewritten.modules():
                if isinstance(each, GraphModule):
                    keep_old_values(each.graph)
                    corrections.keep_roundings(each.graph)
                    each.recompile()
            return compile_fx.compile_fx_inner(rewritten, values, **keywords)

        if not (keywords.get("is_backward") or V.aot_compilation is True):
            corrections.return_views_of_inputs(aten.graph)
        tag = torch.compiler.config.cache_key_tag + _cache_tag()
        with (
            V.set_choices_handler(_Choices()),
            torch.compiler.config.patch(cache_key_tag=tag),
            # As for a GPU, Inductor would pass a CPU tensor with no dimensions as the number in it.
            mock.patch.object(GraphLowering, "is_unspec_arg", lambda *_: False),
            corrections.applied(),
            mock.patch.object(
                ir.Layout, "_stride_expr_ge_or_false", staticmethod(_is_larger_stride)
            ),
        ):
            return compile_aten(aten, list(examples), fixed, generate)

    table = {op: rule for op, rule in _decompositions().items() if op not in KEPT_WHOLE}
    # That cache would answer for `inner`, without the folded constants and the report.
    uncached = autograd_config.patch(
        enable_autograd_cache=False, enable_remote_autograd_cache=False
    )
    with (
        uncached,
        corrections.applied(),
        # torch would trace a recurrent layer as one operation of oneDNN,
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        # and ask whether a convolution's batch suits NNPACK, which adds a guard.
        torch.backends.nnpack.flags(enabled=False),
    ):
        return compile_fx.compile_fx(module, inputs, inner, _SETTINGS | settings, table)


def taking_a_list(function: Any) -> Any:
    function._boxed_call = True
    return function


def trace(function: Callable[..., Any], examples: list[Any]) -> GraphModule:
    with detect_fake_mode(examples), enable_python_dispatcher(), torch.no_grad():
        traced = make_fx(function, _decompositions())(*examples)
    view_to_reshape(traced)
    return traced


def views_to_reshapes(module: GraphModule) -> None:
    """A view would fail where an operand's strides have changed."""
    view_to_reshape(module)


def propagate_shapes(module: GraphModule, examples: list[Any]) -> None:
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


def same_strides(tensor: Any, strides: Sequence[Any]) -> bool:
    return all(
        statically_known_true(size == 1) or statically_known_true(step == wanted)
        for size, step, wanted in zip(tensor.shape, tensor.stride(), strides, strict=True)
    )


def same_type(one: Any, other: Any) -> bool:
    """Whether two tensors have one dtype, and one shape for all values of the dynamic sizes."""
    if (one.dtype, one.dim()) != (other.dtype, other.dim()):
        return False
    return all(statically_known_true(a == b) for a, b in zip(one.shape, other.shape, strict=True))


def with_strides(graph: Graph, node: Node, strides: Sequence[Any]) -> Node:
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


def host_operations(compiled: Any) -> set[str]:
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


class _Later(WrapperLine):  # type: ignore[misc]
    """Hands an operation that Inductor can write only as Python to a method of `_Converter`."""

    def __init__(self, method: Callable[..., None], call: Any) -> None:
        self.codegen_fx = lambda converter: lambda _: method(converter, call)


def _left_to(method: Callable[..., None]) -> Callable[[Any, Any], None]:
    def codegen(call: Any, wrapper: Any) -> None:
        wrapper.writeline(_Later(method, call))
        for subgraph in call.get_subgraphs():
            wrapper.codegen_subgraph_common(subgraph)

    return codegen


class _Converter(wrapper_fxir.FxConverter):  # type: ignore[misc]
    """Writes an exported graph. It is only read, so a size is one node that holds its formula."""

    def generate(self) -> GraphModule:
        calls = [each.node for each in V.graph.scheduler.nodes if each.is_extern()]
        _refuse(set(filter(None, map(_foreign_name, calls))))
        self._formulas: dict[Any, Any] = {}
        return super().generate()

    def _generate_graph_input_shapes(self) -> None:
        pass

    def _generate_symbolic_call_arg(self, line: Any) -> None:
        self._formulas[line.arg.inner] = line.arg.inner_expr

    def _sympy_interp(self, size: Any) -> Any:
        return torch.fx.Proxy(self._generate_sym_node(size), self.tracer)

    def _generate_sym_node(self, size: Any) -> Any:
        size = size.node.expr if isinstance(size, torch.SymInt) else size
        if not isinstance(size, sympy.Basic):
            return size
        size = self._spelt_out(size)
        if size.is_number:
            return int(size) if size.is_integer else float(size)
        shapes = V.graph.sizevars.shape_env
        if not isinstance(size, sympy.Expr):
            value = shapes.create_symboolnode(size)
        elif is_float(size):
            value = shapes.create_symfloatnode(size, hint=None)
        else:
            value = shapes.create_symintnode(size, hint=None)
        return self.gm.graph.call_function(lambda: value)

    def _spelt_out(self, size: Any) -> Any:
        while size.free_symbols & self._formulas.keys():
            size = size.xreplace(self._formulas)
        return size

    def _mark(self, mark: Any, operands: Any, *fixed: Any) -> None:
        """A formula among the operands would be simplified by what is yet to be checked."""
        self.gm.graph.call_function(mark, operands).meta["fixed"] = fixed

    def _require(self, call: Any) -> None:
        if free_unbacked_symbols(call.scalar):  # `size_limits` has the others
            self._mark(marks.require, (), self._spelt_out(call.scalar))

    def _read(self, call: Any) -> None:
        if divisors := [key.divisor for key in call.keypath if hasattr(key, "divisor")]:
            raise CompileError(f"cannot export an .item() that is a multiple of {divisors[0]}")
        self._mark(marks.read_number, (self._generate_buffer(*call.inputs),), call.sym)

    def _slice_length(self, call: Any) -> None:
        start, end = (_place(at, call.size, clamp=True) for at in (call.start, call.end))
        length = FloorDiv(end - start + call.step - 1, call.step)
        self._formulas[call.unbacked_size_symbol] = Max(0, length)

    def _offset(self, call: Any) -> None:
        at = _place(call.index, call.size, clamp=call.clamp)
        for holds in () if call.clamp else (call.index >= -call.size, call.index < call.size):
            self._mark(marks.require, (), self._spelt_out(holds))
        self._formulas[call.unbacked_offset_symbol] = call.base_offset + call.base_dim_stride * at

    def _branch(self, call: Any) -> None:
        self._control(marks.branch, call, [call.predicate, *call.operands])

    def _loop(self, call: Any) -> None:
        self._control(marks.loop, call, [*call.carried_inputs, *call.additional_inputs])

    def _control(self, mark: Any, call: Any, operands: list[Any]) -> None:
        if call.unbacked_bindings:
            raise CompileError(f"cannot export a {call.fx_node.target} whose results vary in shape")
        given = [*map(self._generate_buffer, operands)]
        # What a loop changes in place is its own result.
        results = dict(enumerate(given[: len(getattr(call, "carried_inputs", ()))]))
        for out in call.outputs:
            layout = tuple(map(self._generate_sym_nodes, (out.get_size(), out.get_stride())))
            made = self.gm.graph.call_function(torch.empty_strided, layout, {"dtype": out.dtype})
            results[out.indices[0][1]] = made
        graphs = [*map(self._get_subgm_attr, call.get_subgraphs())]
        node = self.gm.graph.call_function(mark, (graphs, given, [*results.values()]))
        self._record_allocation(call, node)

    def _launch(self, call: Any) -> None:
        """Inductor would copy the kernel's text, and take some of its floats for integers."""
        kernel, configs, *_ = call.get_kernel_and_metadata()
        fixed = {p.name: p.default for p in kernel.params if p.has_default}
        fixed |= (configs[0].kwargs if configs else {}) | call.kwargs
        varying = {
            name: (self._generate_buffer if is_tensor else self._generate_sym_node)(value)
            for name, value in fixed.items()
            if (is_tensor := isinstance(value, ir.IRNode)) or isinstance(value, sympy.Basic)
        }
        grid = self._generate_sym_nodes(call.grid[0])
        self._mark(marks.launch, (grid, varying), kernel, fixed)

    def _generate_buffer(self, node: Any) -> Any:
        if isinstance(node, ir.ShapeAsConstantBuffer):
            return self._generate_sym_node(node.expr)
        return super()._generate_buffer(node)

    def _generate_extern_kernel_common(self, kernel: Any, out: Any) -> None:
        sizes = torch.fx.node.map_aggregate(tuple(kernel.constant_args), self._generate_sym_node)
        with mock.patch.object(kernel, "constant_args", sizes):
            super()._generate_extern_kernel_common(kernel, out)


_CONVERTED = {
    ir.AssertScalar: _Converter._require,
    ir.DynamicScalar: _Converter._read,
    ir.DynamicSliceSize: _Converter._slice_length,
    ir.DynamicSelectStorageOffset: _Converter._offset,
    ir.Conditional: _Converter._branch,
    ir.WhileLoop: _Converter._loop,
    ir.UserDefinedTritonKernel: _Converter._launch,
}


def _foreign_name(call: Any) -> str | None:
    if isinstance(call, (ir.MultiOutput, *_CONVERTED)) or call.op_overload in (*OPERATORS, CALL):
        return None
    operands = [each.maybe_get_dtype() for each in (call, *call.inputs)]
    name = str(call.op_overload or call.fx_node.target)
    return f"{name} of complex numbers" if any(t and t.is_complex for t in operands) else name


def _refuse(operations: set[str]) -> None:
    if "aten.randint.low_out" in operations:  # Inductor draws seeds with it
        raise CompileError(
            "random numbers cannot be exported; if dropout draws them, call module.eval()"
        )
    if operations:
        raise CompileError(f"{', '.join(sorted(operations))} cannot be exported: it has no kernel")


def _place(index: Any, size: Any, *, clamp: bool) -> Any:
    """A negative index counts from the end."""
    at = index + size * Min(Max(-index, 0), 1)
    return Max(0, Min(at, size)) if clamp else at


@contextlib.contextmanager
def _converting() -> Iterator[None]:
    with (
        mock.patch.object(wrapper_fxir, "FxConverter", _Converter),
        contextlib.ExitStack() as stack,
    ):
        for kind, method in _CONVERTED.items():
            stack.enter_context(mock.patch.object(kind, "codegen", _left_to(method)))
        try:
            yield
        except InductorError as error:
            if isinstance(error.inner_exception, CompileError):
                raise error.inner_exception from None
            raise


def refuses_an_operation(error: Exception) -> bool:
    return isinstance(getattr(error, "inner_exception", None), LoweringException)


def _unlift(module: Any, graph: Any, signature: Any, unlift: Any = compile_fx._unlift_graph) -> Any:
    """Inductor would return a changed parameter, and not write it (pytorch#165444)."""
    changed = signature.buffers_to_mutate | signature.parameters_to_mutate
    return unlift(module, graph, dataclasses.replace(signature, buffers_to_mutate=changed))


def _register_constants(module: GraphModule) -> None:
    """What is computed from a tensor that is no parameter or buffer could not be written to."""
    for node in module.graph.find_nodes(op="get_attr"):
        path, _, name = node.target.rpartition(".")
        holder = module.get_submodule(path)
        is_literal = any(u.target is torch.ops.aten.lift_fresh_copy.default for u in node.users)
        if torch.is_tensor(vars(holder).get(name)) and not is_literal:
            holder.register_buffer(name, vars(holder).pop(name))


def export_with(exported: Any, compile_aten: AtenCompiler) -> GraphModule:
    """Returns a graph of allocations, views and calls."""
    module = exported.module(check_guards=False)
    module.graph.set_codegen(torch.fx.graph.CodeGen())
    # Tracing has put the values of the other arguments into the graph.
    for node in module.graph.find_nodes(op="placeholder"):
        if not torch.is_tensor(node.meta.get("val")):
            module.graph.erase_node(node)
    _register_constants(module)
    module.recompile()
    examples = [node.meta["val"] for node in module.graph.find_nodes(op="placeholder")]
    context = torch._guards.CompileContext(None)
    with (
        _compiling_state_context(),
        V.set_aot_compilation(True),
        torch._guards.compile_context(context),
        torch._dynamo.utils.get_metrics_context(),
        _converting(),
        mock.patch.object(compile_fx, "_unlift_graph", _unlift),
        # Inductor would keep a copy of each buffer, for runs that we never make.
        mock.patch.object(compile_fx, "clone_preserve_strides", lambda tensor: tensor),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings(
            "ignore", "Attempted to insert a get_attr Node|.*LeafSpec|.*complex op"
        )
        unchecked = dict.fromkeys(("scalar_asserts", "size_asserts", "alignment_asserts"), False)
        return compile_with(module, examples, compile_aten, fx_wrapper=True, **unchecked).filename


def kernel_call(node: Node) -> tuple[Any, dict[str, str], dict[str, Any], Any] | None:
    """Returns the Triton function that a node launches, its signature, arguments and grid."""
    if node.target is not triton_kernel_wrap.triton_kernel_wrapper_mutation:
        return None
    table = triton_kernel_wrap.kernel_side_table
    kernel = table.get_kernel(node.kwargs["kernel_idx"])
    given = {**table.get_constant_args(node.kwargs["constant_args_idx"]), **node.kwargs["kwargs"]}
    types = kernel.fn.__globals__[kernel.fn.__name__].triton_meta["signature"]
    signature = {name: types.get(name, "constexpr") for name in kernel.arg_names}
    return kernel, signature, given, node.kwargs["grid"][0]


def _unused_constant(node: Node, ask: Any = lift_constants_pass._unused_constant) -> Any:
    """torch fails on a constant whose only use, a `detach`, it has dropped."""
    return ask(node) if node.users else [node]


@contextlib.contextmanager
def tracing_for_export() -> Iterator[None]:
    try:
        with mock.patch.object(lift_constants_pass, "_unused_constant", _unused_constant):
            yield
    except Exception as error:
        # The tracer calls a module that is not the root's while it handles an error of its own.
        link: BaseException | None = error
        while link is not None:
            if isinstance(link.__context__, _ModuleNotInstalledAsSubmoduleError):
                link.__context__ = None
            link = link.__context__
        raise


def count_as_parameter(tensor: Any) -> None:
    if not isinstance(tensor, torch.nn.Parameter):
        tensor._is_param = True


def dynamic_dims(module: Any, arguments: Any, given: Any) -> tuple[Any, list[dict[int, Any]]]:
    """Returns `dynamic_shapes` as a plain tree, and the `Dim` of each axis of each tensor."""
    if isinstance(given, specs.ShapesCollection | specs.AdditionalInputs):
        given = given.dynamic_shapes(module, *arguments)
    # A tensor may be given twice, and `_combine_args` changes the order of keywords.
    apart = tree_map_only(torch.Tensor, torch.Tensor.detach, arguments)
    found: dict[int, dict[int, Any]] = {}

    def note(path: Any, value: Any, shape: Any) -> None:
        if torch.is_tensor(value) and isinstance(shape, dict | list | tuple):
            axes = shape if isinstance(shape, dict) else dict(enumerate(shape))
            rank = value.dim()
            found[id(value)] = {at % rank: dim for at, dim in axes.items() if -rank <= at < rank}
        elif isinstance(value, int) and shape not in (None, specs.Dim.STATIC):
            raise InputError(f"{path[0].key} is a number that varies; pass it as a tensor")

    if given:
        named = specs._combine_args(module, *apart)
        by_name = given if isinstance(given, dict) else dict(zip(named, given, strict=False))
        # If the names differ, `torch.export` says how.
        if by_name.keys() == named.keys():
            specs._tree_map_with_path(note, dict(named), {name: by_name[name] for name in named})
    return given, [found.get(id(x), {}) for x in tree_leaves(apart) if torch.is_tensor(x)]


def _shape_environment(graph: Graph) -> Any:
    mode = detect_fake_mode([node.meta.get("val") for node in graph.nodes])
    return mode and mode.shape_env


def example_sizes(exported: Any) -> dict[Any, Any]:
    """The value of each symbol in the examples that were traced."""
    shapes = _shape_environment(exported.graph)
    return dict(shapes.backed_var_to_val) if shapes else {}


def simplified(exported: Any, relations: Sequence[Any]) -> list[Any]:
    """In the symbols that lowering has left, and without those that depend on no input's shape."""
    shapes = _shape_environment(exported.graph)
    simple = dict.fromkeys(shapes.replace(relation) for relation in relations)
    return [each for each in simple if each.free_symbols and not free_unbacked_symbols(each)]


def size_limits(exported: Any) -> tuple[dict[Any, Any], tuple[Any, ...]]:
    """Returns the range of each free size, and what else tracing took for granted about them."""
    ranges = {
        symbol: (int(limits.lower), int(limits.upper) if limits.upper.is_Integer else None)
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
        if not (type(condition).__name__ == "Unequality" and condition.rhs == 1)
    )
