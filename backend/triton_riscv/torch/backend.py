"""`torch.compile(model, backend="triton_riscv")`, which torch finds through an entry point."""

import contextlib
import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ..errors import CompileError, SettingError
from . import inductor
from .constants import COMPARED_WEIGHTS, FROZEN_WEIGHTS, Constants, Recipe
from .progress import Progress
from .rewriting import rewrite

_progress = Progress()


def _settle(options: dict[str, Any]) -> dict[str, bool]:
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
    return defaults | options


def compile_graph(
    module: GraphModule,
    inputs: list[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """`mode` chooses among Inductor's ways to tune for a GPU, and has no effect."""
    chosen = _settle(options or {})
    for value in inputs:
        if torch.is_tensor(value) and value.device.type != "cpu":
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
        aten: GraphModule, examples: list[Any], fixed: Sequence[int], generate: Callable[..., Any]
    ) -> Any:
        kept = set(fixed if chosen["pack_weights"] else ())
        placeholders = aten.graph.find_nodes(op="placeholder")
        weights = [node for at, node in enumerate(placeholders) if at in kept]
        constants = Constants(weights, frozen=chosen["freezing"])
        with doing("choosing kernels for products, convolutions and attention"):
            rewrite(aten, examples, constants, "f32")
            recipes = _take_constants_as_inputs(aten, examples, constants)
        with doing("generating and compiling kernels"):
            compiled = generate(aten, examples)
        report(inductor.host_operations(compiled))
        cache = FROZEN_WEIGHTS if chosen["freezing"] else COMPARED_WEIGHTS
        has_run = False

        def run(arguments: list[Any]) -> Any:
            nonlocal has_run
            if not has_run:
                has_run = True
                with doing("in the first call, which packs weights and compiles the last kernels"):
                    return run(arguments)
            for recipe, sources in recipes:
                arguments.append(recipe([arguments[at] for at in sources], cache))
            return compiled(arguments)

        return inductor.taking_a_list(run)

    report(inductor.operations_at_graph_break(module))
    with doing("tracing the graph"):
        return inductor.compile_with(module, inputs, compile_aten)


def _take_constants_as_inputs(
    aten: GraphModule, examples: list[Any], constants: Constants
) -> list[tuple[Recipe, list[int]]]:
    """Returns how each further input is made, and the places of its weights among the inputs."""
    places = {node: at for at, node in enumerate(aten.graph.find_nodes(op="placeholder"))}
    recipes: list[tuple[Recipe, list[int]]] = []
    last = next(reversed(places), None)
    for node, recipe in constants.worth_folding(aten.graph):
        with aten.graph.inserting_after(last):
            last = aten.graph.placeholder(f"folded_{len(recipes)}")
        last.meta["val"] = node.meta["val"].clone()
        with aten.graph.inserting_before(node):
            # The caller may write to a result, and the constant is kept for later calls.
            copy = aten.graph.call_function(torch.ops.aten.clone.default, (last,))
        copy.meta["val"] = last.meta["val"].clone()
        node.replace_all_uses_with(copy, _is_returned)
        node.replace_all_uses_with(last)
        examples.append(last.meta["val"])
        recipes.append((recipe, [places[weight] for weight in recipe.weights]))
    aten.graph.eliminate_dead_code()
    aten.recompile()
    return recipes


def _is_returned(user: Node) -> bool:
    """Whether it is the graph's output, or a view that reaches that."""
    is_view = getattr(user.target, "is_view", False) or user.target is operator.getitem
    return user.op == "output" or (is_view and any(map(_is_returned, user.users)))
