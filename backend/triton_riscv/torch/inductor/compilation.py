"""Runs AOTAutograd and Inductor on a graph, with our own passes between the two."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._functorch import config as autograd_config
from torch._inductor import compile_fx
from torch._inductor.output_code import OutputCode
from torch._inductor.virtualized import V
from torch.fx import GraphModule

from ...kernels.tiles import inductor_blocks, rows_are_apart
from ..decompositions.table import KEPT_WHOLE
from . import version, workarounds
from .configuration import SETTINGS, Choices, decompositions
from .writes import keep_old_values

Generator = Callable[[GraphModule, Sequence[object]], OutputCode]
AtenCompiler = Callable[[GraphModule, list[object], Sequence[int], Generator], OutputCode]
"""Takes a graph, its example inputs, which of them are weights, and Inductor's code generator."""


@functools.cache
def _cache_tag() -> str:
    """Inductor's cache knows the graph and the settings, but not our choices."""
    files = [
        *sorted(Path(__file__).parent.glob("*.py")),
        Path(inductor_blocks.__code__.co_filename),
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def compile_with(
    module: GraphModule, inputs: list[object], compile_aten: AtenCompiler, **settings: bool
) -> OutputCode:
    """Has `compile_aten` compile the forward graph now, and a backward one when it is needed."""

    def inner(aten: GraphModule, examples: Sequence[object], **keywords: Any) -> OutputCode:
        # In training the weights change at every step.
        fixed = keywords["static_input_idxs"] if keywords.get("is_inference") else ()

        def generate(rewritten: GraphModule, values: Sequence[object]) -> OutputCode:
            for each in rewritten.modules():
                if isinstance(each, GraphModule):
                    keep_old_values(each.graph)
                    workarounds.keep_roundings(each.graph)
                    each.recompile()
            version.follow_present_strides(rewritten.graph)
            return compile_fx.compile_fx_inner(rewritten, values, **keywords)

        if not (keywords.get("is_backward") or V.aot_compilation is True):
            workarounds.return_views_of_inputs(aten.graph)
        tag = torch.compiler.config.cache_key_tag + _cache_tag()
        with (
            V.set_choices_handler(Choices()),
            torch.compiler.config.patch(cache_key_tag=tag),
            workarounds.applied(),
            workarounds.generating(),
        ):
            return compile_aten(aten, list(examples), fixed, generate)

    table = {op: rule for op, rule in decompositions().items() if op not in KEPT_WHOLE}
    # That cache would answer for `inner`, without the folded constants and the report.
    uncached = autograd_config.patch(
        enable_autograd_cache=False, enable_remote_autograd_cache=False
    )
    with (
        uncached,
        workarounds.applied(),
        # torch would trace a recurrent layer as one operation of oneDNN,
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        # and ask whether a convolution's batch suits NNPACK, which adds a guard.
        torch.backends.nnpack.flags(enabled=False),
    ):
        # For a few rows, a launch for each piece of a `cat` costs more than masks do.
        settings = {"force_pointwise_cat": rows_are_apart(), **settings}
        return compile_fx.compile_fx(module, inputs, inner, SETTINGS | settings, table)


def taking_a_list(function: Callable[[list[object]], object]) -> OutputCode:
    """AOTAutograd then passes all the arguments as one list."""
    vars(function)["_boxed_call"] = True
    return function
