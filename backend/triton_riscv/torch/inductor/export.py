"""Runs Inductor on what `torch.export` has traced."""

import contextlib
import dataclasses
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from unittest import mock

import torch
from torch import Tensor
from torch._export.passes import lift_constants_pass
from torch._export.utils import _compiling_state_context
from torch._functorch._aot_autograd.schemas import GraphSignature
from torch._higher_order_ops import triton_kernel_wrap
from torch._inductor import compile_fx
from torch._inductor.exc import LoweringException
from torch._inductor.runtime.hints import DeviceProperties
from torch._inductor.virtualized import V
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import _ModuleNotInstalledAsSubmoduleError
from triton import JITFunction

from . import version
from .compilation import AtenCompiler, compile_with
from .converter import converting


def refuses_an_operation(error: Exception) -> bool:
    return isinstance(getattr(error, "inner_exception", None), LoweringException)


def _unlift(
    module: GraphModule,
    graph: GraphModule,
    signature: GraphSignature,
    unlift: Callable[..., GraphModule] = compile_fx._unlift_graph,
) -> GraphModule:
    """Inductor would return a changed parameter, and not write it. Compare pytorch#120424."""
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


@contextlib.contextmanager
def _on_no_particular_machine() -> Iterator[None]:
    """Inductor names a kernel's file by a hash of its text, and the name stays in the line tables.

    That text would describe this installation and its cores, of which an export needs neither.
    """
    device = DeviceProperties("cpu", index=None, multi_processor_count=1, cc="")
    with (
        mock.patch.object(DeviceProperties, "create", lambda _: device),
        mock.patch("torch.utils._triton.triton_hash_with_backend", lambda: "export"),
    ):
        yield


def export_with(exported: ExportedProgram, compile_aten: AtenCompiler) -> GraphModule:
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
        converting(),
        version.leaving_sizes_free(),
        _on_no_particular_machine(),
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


class KernelCall(NamedTuple):
    kernel: JITFunction
    signature: dict[str, str]
    arguments: dict[str, object]
    grid: Sequence[Node | int]


def kernel_call(node: Node) -> KernelCall | None:
    """If the node launches a kernel that Inductor wrote."""
    if node.target is not triton_kernel_wrap.triton_kernel_wrapper_mutation:
        return None
    table = triton_kernel_wrap.kernel_side_table
    kernel = table.get_kernel(node.kwargs["kernel_idx"])
    given = {**table.get_constant_args(node.kwargs["constant_args_idx"]), **node.kwargs["kwargs"]}
    types = kernel.fn.__globals__[kernel.fn.__name__].triton_meta["signature"]
    signature = {name: types.get(name, "constexpr") for name in kernel.arg_names}
    return KernelCall(kernel, signature, given, node.kwargs["grid"][0])


def _unused_constant(
    node: Node, ask: Callable[[Node], list[Node] | None] = lift_constants_pass._unused_constant
) -> list[Node] | None:
    """torch fails on a constant whose only use, a `detach`, it has dropped. No issue is known."""
    return ask(node) if node.users else [node]


@contextlib.contextmanager
def expecting_failures() -> Iterator[None]:
    """torch logs a traceback for each operation that it cannot trace, before it raises."""
    with mock.patch.object(logging.getLogger("torch._subclasses.fake_tensor"), "disabled", True):
        yield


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


def count_as_parameter(tensor: Tensor) -> None:
    if not isinstance(tensor, torch.nn.Parameter):
        tensor._is_param = True
