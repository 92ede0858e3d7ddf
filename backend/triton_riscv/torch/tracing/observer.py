"""Makes plain, while a module is traced, what `torch.export` would lose or take for granted."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from unittest import mock

import sympy
import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ...errors import CompileError
from ...model_ir.sizes import Condition
from ..module_paths import ModulePaths

_SQUEEZES = (torch.squeeze, torch.Tensor.squeeze, torch.Tensor.squeeze_, torch.squeeze_copy)
_MAX_POOLS_1D = {
    torch.max_pool1d: torch.max_pool1d_with_indices,
    torch.nn.functional.max_pool1d: torch.nn.functional.max_pool1d_with_indices,
}
_RESIZES = (torch.Tensor.resize_, torch.Tensor.resize_as_)
_SQUEEZE_OPERATORS = (torch.ops.aten.squeeze, torch.ops.aten.squeeze_, torch.ops.aten.squeeze_copy)


class Observer(TorchFunctionMode):  # type: ignore[misc]
    """Watches a module's own calls of torch."""

    def __init__(self, root: torch.nn.Module) -> None:
        super().__init__()
        self._paths = ModulePaths(root)
        self.relations: list[Condition] = []
        """Between sizes, on which the module's code has branched."""
        self._versions: dict[int, tuple[Tensor, int]] = {}
        self._data: dict[int, Tensor] = {}

    def written_tensors(self) -> list[Tensor]:
        """The real ones, which the trace takes for constants."""
        seen = self._versions.values()
        return [tensor for tensor, version in seen if tensor._version != version]

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """torch's guards cannot tell the module's questions from its own, about strides."""
        answer = torch.SymBool.__bool__

        def noting(question: torch.SymBool) -> bool:
            holds = answer(question)
            asker = sys._getframe(1).f_globals.get("__name__", "")
            if not asker.startswith("torch.") or asker.startswith("torch.nn."):
                self.relations.append(question.node.expr if holds else ~question.node.expr)
            return bool(holds)

        with mock.patch.object(torch.SymBool, "__bool__", noting), self:
            yield

    def __torch_function__(
        self,
        function: Callable[..., object],
        _: object,
        args: Sequence[Tensor] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling():  # a branch or a loop, which may write nothing
            return function(*args, **kwargs)
        for value in tree_leaves((args, kwargs)):
            if type(value) in (torch.Tensor, torch.nn.Parameter) and not value.is_inference():
                self._versions.setdefault(id(value), (value, value._version))
        if function in _SQUEEZES:
            for size in _squeezed_sizes(*args, **kwargs):
                if size.node.hint is None:  # it depends on values, and is checked once it is known
                    torch._check(size != 1)
        elif function == torch.Tensor.data.__get__:
            self._data[id(args[0])] = args[0].detach()  # the trace would miss a write to `.data`
            return self._data[id(args[0])]
        elif function == torch.Tensor.data.__set__:
            if self._data.get(id(args[0])) is args[1]:  # the end of `x.data += y`
                return None
            raise CompileError(
                "cannot export an assignment to a tensor's .data; write to it with .copy_()"
            )
        with self._paths.annotating():
            if function in _RESIZES or kwargs.get("out") is not None:
                return _without_resizing(function, args, kwargs)
            if function in _MAX_POOLS_1D:
                # These would fix a dynamic length at the example's. We know of no upstream issue.
                return _MAX_POOLS_1D[function](*args, **kwargs)[0]
            return function(*args, **kwargs)


def _without_resizing(
    function: Callable[..., object], args: Sequence[Tensor], kwargs: dict[str, object]
) -> object:
    """The trace would take the views of a resized tensor from its new shape."""
    outputs = tree_leaves(kwargs.get("out", args[:1]))
    filled = [(out, out.shape) for out in outputs if not statically_known_true(out.numel() == 0)]
    result = function(*args, **kwargs)
    for out, shape in filled:
        if out.shape != shape:
            raise CompileError(
                f"cannot export {function.__name__}, which resizes a tensor from {list(shape)} to "
                f"{list(out.shape)}; give it one of the right shape, or an empty one"
            )
    return result


def _squeezed_sizes(input: Tensor, *axes: object, dim: object = None) -> list[torch.SymInt]:
    """Those that vary. The trace keeps them, which is wrong where one is 1."""
    chosen = axes[0] if len(axes) == 1 else axes or dim
    if chosen is None or not input.dim():
        chosen = range(input.dim())
    sizes = [input.shape[axis] for axis in (chosen if isinstance(chosen, Sequence) else [chosen])]
    return [size for size in sizes if isinstance(size, torch.SymInt)]


def kept_by_squeezes(exported: ExportedProgram) -> list[Condition]:
    """The relations that say that no size is 1 which a `squeeze` has kept."""
    graphs = [each.graph for each in exported.graph_module.modules() if hasattr(each, "graph")]
    return [
        sympy.Ne(size.node.expr, 1)
        for graph in graphs
        for node in graph.nodes
        if getattr(node.target, "overloadpacket", None) in _SQUEEZE_OPERATORS
        for size in _squeezed_sizes(node.args[0].meta["val"], *node.args[1:])
    ]
