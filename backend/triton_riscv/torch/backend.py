"""`torch.compile(model, backend="triton_riscv")`, which torch finds through an entry point."""

import contextlib
import operator
import warnings
from collections.abc import Iterable, Sequence

import torch
from torch.fx import GraphModule, Node

from ..errors import CompileError, SettingError
from .inductor.compilation import Generator, compile_with, taking_a_list
from .inductor.host_operations import host_operations, operations_at_graph_break
from .passes.constants import COMPARED_WEIGHTS, FROZEN_WEIGHTS, Constants, Fold
from .passes.context import Context
from .passes.pipeline import run_passes
from .passes.quantisation import UNQUANTISED
from .progress import Progress

_progress = Progress()


def _settle(options: dict[str, object]) -> dict[str, bool]:
    defaults = {
        "strict": False,
        "pack_weights": True,
        "freezing": bool(torch._inductor.config.freezing),
        "progress": True,
    }
    for name, value in options.items():
        if name not in defaults:
            raise SettingError(f"triton_riscv has no option {name!r}, only {', '.join(defaults)}")
        if not isinstance(value, bool):
            raise SettingError(f"the option {name!r} is True or False, not {value!r}")
    return defaults | {name: bool(value) for name, value in options.items()}


def compile_graph(
    module: GraphModule,
    inputs: list[object],
    *,
    mode: str | None = None,
    options: dict[str, object] | None = None,
) -> object:
    """`mode` chooses among Inductor's ways to tune for a GPU, and has no effect."""
    chosen = _settle(options or {})
    for value in inputs:
        if isinstance(value, torch.Tensor) and value.device.type != "cpu":
            raise CompileError(f"triton_riscv takes CPU tensors, but one is on {value.device}")

    def report(operations: Iterable[str]) -> None:
        if names := ", ".join(sorted(operations)):
            message = f"triton_riscv has no kernel for {names}"
            if chosen["strict"]:
                raise CompileError(f'{message}; without the option "strict" the host runs that')
            warnings.warn(f"{message}, so the host runs that", RuntimeWarning, stacklevel=2)

    def doing(activity: str) -> contextlib.AbstractContextManager[None]:
        return _progress.doing(activity) if chosen["progress"] else contextlib.nullcontext()

    def compile_aten(
        aten: GraphModule, examples: list[object], fixed: Sequence[int], generate: Generator
    ) -> object:
        kept = set(fixed if chosen["pack_weights"] else ())
        placeholders = aten.graph.find_nodes(op="placeholder")
        weights = [node for at, node in enumerate(placeholders) if at in kept]
        constants = Constants(weights, frozen=chosen["freezing"])
        with doing("choosing kernels for matrix multiplications, convolutions and attention"):
            run_passes(Context(aten, examples, constants, UNQUANTISED))
            folds = _take_constants_as_inputs(aten, examples, constants)
        with doing("generating and compiling kernels"):
            compiled = generate(aten, examples)
        report(host_operations(compiled))
        cache = FROZEN_WEIGHTS if chosen["freezing"] else COMPARED_WEIGHTS
        has_run = False

        def run(arguments: list[object]) -> object:
            nonlocal has_run
            if not has_run:
                has_run = True
                with doing("in the first call, which packs weights and compiles the last kernels"):
                    return run(arguments)
            for fold, sources in folds:
                arguments.append(fold([arguments[at] for at in sources], cache))
            return compiled(arguments)

        return taking_a_list(run)

    report(operations_at_graph_break(module))
    with doing("tracing the graph"):
        return compile_with(module, inputs, compile_aten)


def _take_constants_as_inputs(
    aten: GraphModule, examples: list[object], constants: Constants
) -> list[tuple[Fold, list[int]]]:
    """Returns how each further input is made, and the places of its weights among the inputs."""
    places = {node: at for at, node in enumerate(aten.graph.find_nodes(op="placeholder"))}
    folds: list[tuple[Fold, list[int]]] = []
    last = next(reversed(places), None)
    for node, fold in constants.worth_folding(aten.graph):
        with aten.graph.inserting_after(last):
            last = aten.graph.placeholder(f"folded_{len(folds)}")
        last.meta["val"] = node.meta["val"].clone()
        with aten.graph.inserting_before(node):
            # The caller may write to a result, and the constant is kept for later calls.
            copy = aten.graph.call_function(torch.ops.aten.clone.default, (last,))
        copy.meta["val"] = last.meta["val"].clone()
        node.replace_all_uses_with(copy, _is_returned)
        node.replace_all_uses_with(last)
        examples.append(last.meta["val"])
        folds.append((fold, [places[weight] for weight in fold.weights]))
    aten.graph.eliminate_dead_code()
    aten.recompile()
    return folds


def _is_returned(user: Node) -> bool:
    """Whether it is the graph's output, or a view that reaches that."""
    is_view = getattr(user.target, "is_view", False) or user.target is operator.getitem
    return user.op == "output" or (is_view and any(map(_is_returned, user.users)))
