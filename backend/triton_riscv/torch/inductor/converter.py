"""Has Inductor write the code around its kernels as an FX graph, which our importer reads."""

import contextlib
from collections.abc import Callable, Iterator
from unittest import mock

import sympy
import torch
from torch._inductor import ir
from torch._inductor.codegen import wrapper_fxir
from torch._inductor.codegen.wrapper import (
    ExternKernelAllocLine,
    ExternKernelOutLine,
    KernelCallLine,
    PythonWrapperCodegen,
    SymbolicCallArgLine,
    WrapperLine,
)
from torch._inductor.exc import InductorError
from torch._inductor.virtualized import V
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import (
    free_unbacked_symbols,
)
from torch.utils._sympy.functions import FloorDiv, Max, Min

from ...errors import CompileError
from ...model_ir.sizes import is_float
from ..module_paths import module_of
from ..operators import CALL_LAYER, OPERATORS
from . import markers, version


class _Later(WrapperLine):  # type: ignore[misc]
    """Hands an operation that Inductor can write only as Python to a method of `_Converter`."""

    def __init__(self, method: Callable[..., None], call: object) -> None:
        self.codegen_fx = lambda converter: lambda _: method(converter, call)


def _left_to(
    method: Callable[..., None],
) -> Callable[[ir.ExternKernel, PythonWrapperCodegen], None]:
    def codegen(call: ir.ExternKernel, wrapper: PythonWrapperCodegen) -> None:
        wrapper.writeline(_Later(method, call))
        for subgraph in call.get_subgraphs():
            wrapper.codegen_subgraph_common(subgraph)

    return codegen


class _Converter(wrapper_fxir.FxConverter):  # type: ignore[misc]
    """Writes an exported graph. It is only read, so a size is one node that holds its formula."""

    def generate(self) -> GraphModule:
        calls = [each.node for each in V.graph.scheduler.nodes if each.is_extern()]
        _refuse(set(filter(None, map(_foreign_name, calls))))
        self._formulas: dict[sympy.Symbol, sympy.Expr] = {}
        return super().generate()

    def _generate_graph_input_shapes(self) -> None:
        pass

    def _generate_symbolic_call_arg(self, line: SymbolicCallArgLine) -> None:
        self._formulas[line.arg.inner] = line.arg.inner_expr

    def _sympy_interp(self, size: sympy.Expr) -> torch.fx.Proxy:
        return torch.fx.Proxy(self._generate_sym_node(size), self.tracer)

    def _generate_sym_node(self, size: sympy.Basic | torch.SymInt | int) -> Node | int | float:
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

    def _spelt_out(self, size: sympy.Basic) -> sympy.Basic:
        while size.free_symbols & self._formulas.keys():
            size = size.xreplace(self._formulas)
        return size

    def _mark(
        self, mark: Callable[..., object], operands: tuple[object, ...], *fixed: object
    ) -> None:
        """A formula among the operands would be simplified by what is yet to be checked."""
        self.gm.graph.call_function(mark, operands).meta["fixed"] = fixed

    def _enter_module(self, path: str) -> None:
        self._mark(markers.enter_module, (), path)

    def _require(self, call: ir.AssertScalar) -> None:
        if free_unbacked_symbols(call.scalar):  # `size_limits` has the others
            self._mark(markers.require, (), self._spelt_out(call.scalar))

    def _read(self, call: ir.DynamicScalar) -> None:
        if divisors := [key.divisor for key in call.keypath if hasattr(key, "divisor")]:
            raise CompileError(f"cannot export an .item() that is a multiple of {divisors[0]}")
        self._mark(markers.read_number, (self._generate_buffer(*call.inputs),), call.sym)

    def _slice_length(self, call: ir.DynamicSliceSize) -> None:
        start, end = (_place(at, call.size, clamp=True) for at in (call.start, call.end))
        length = FloorDiv(end - start + call.step - 1, call.step)
        self._formulas[call.unbacked_size_symbol] = Max(0, length)

    def _offset(self, call: ir.DynamicSelectStorageOffset) -> None:
        at = _place(call.index, call.size, clamp=call.clamp)
        for holds in () if call.clamp else (call.index >= -call.size, call.index < call.size):
            self._mark(markers.require, (), self._spelt_out(holds))
        self._formulas[call.unbacked_offset_symbol] = call.base_offset + call.base_dim_stride * at

    def _branch(self, call: ir.ExternKernel) -> None:
        predicate, *ways = version.condition_of(call)
        self._control(markers.branch, call, ways, [predicate, *call.operands])

    def _loop(self, call: ir.WhileLoop) -> None:
        operands = [*call.carried_inputs, *call.additional_inputs]
        self._control(markers.loop, call, [call.cond_subgraph, call.body_subgraph], operands)

    def _control(
        self,
        mark: Callable[..., object],
        call: ir.ExternKernel,
        subgraphs: list[ir.Subgraph],
        operands: list[ir.IRNode],
    ) -> None:
        if call.unbacked_bindings:
            raise CompileError(f"cannot export a {call.fx_node.target} whose results vary in shape")
        given = [*map(self._generate_buffer, operands)]
        # What a loop changes in place is its own result.
        results = dict(enumerate(given[: len(getattr(call, "carried_inputs", ()))]))
        for out in call.outputs:
            layout = tuple(map(self._generate_sym_nodes, (out.get_size(), out.get_stride())))
            made = self.gm.graph.call_function(torch.empty_strided, layout, {"dtype": out.dtype})
            results[out.indices[0][1]] = made
        graphs = [*map(self._get_subgm_attr, subgraphs)]
        node = self.gm.graph.call_function(mark, (graphs, given, [*results.values()]))
        self._record_allocation(call, node)

    def _launch(self, call: ir.UserDefinedTritonKernel) -> None:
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
        self._mark(markers.launch, (grid, varying), kernel, fixed)

    def _generate_buffer(self, node: ir.IRNode) -> Node | int | float:
        if isinstance(node, ir.ShapeAsConstantBuffer):
            return self._generate_sym_node(node.expr)
        return super()._generate_buffer(node)

    def _generate_extern_kernel_common(self, kernel: ir.ExternKernel, out: ir.IRNode) -> None:
        sizes = torch.fx.node.map_aggregate(tuple(kernel.constant_args), self._generate_sym_node)
        with mock.patch.object(kernel, "constant_args", sizes):
            super()._generate_extern_kernel_common(kernel, out)


_CALLS = KernelCallLine, ExternKernelAllocLine, ExternKernelOutLine, _Later
_CONVERTED = {
    ir.AssertScalar: _Converter._require,
    ir.DynamicScalar: _Converter._read,
    ir.DynamicSliceSize: _Converter._slice_length,
    ir.DynamicSelectStorageOffset: _Converter._offset,
    version.Branch: _Converter._branch,
    ir.WhileLoop: _Converter._loop,
    ir.UserDefinedTritonKernel: _Converter._launch,
}


def _foreign_name(call: ir.ExternKernel) -> str | None:
    if isinstance(call, (ir.MultiOutput, *_CONVERTED)) or call.op_overload in (
        *OPERATORS,
        CALL_LAYER,
    ):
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


def _place(index: sympy.Expr, size: sympy.Expr, *, clamp: bool) -> sympy.Expr:
    """A negative index counts from the end."""
    at = index + size * Min(Max(-index, 0), 1)
    return Max(0, Min(at, size)) if clamp else at


def _write_with_module(wrapper: PythonWrapperCodegen, line: object) -> None:
    """Before each call, notes the module of the last operation that was fused into it."""
    scheduled = getattr(V.graph.scheduler, "current_node", None)
    if scheduled and isinstance(line, _CALLS):
        origins = [origin for each in scheduled.get_nodes() for origin in each.node.get_origins()]
        named = [origin for origin in origins if module_of(origin) is not None]
        path = module_of(max(named)) if named else ""
        wrapper.lines.append(_Later(_Converter._enter_module, path))
    wrapper.lines.append(line)


@contextlib.contextmanager
def converting() -> Iterator[None]:
    with (
        mock.patch.object(wrapper_fxir, "FxConverter", _Converter),
        mock.patch.object(wrapper_fxir.WrapperFxCodegen, "writeline", _write_with_module),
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
