"""The passes, in their order."""

from collections.abc import Callable, Iterable

from torch.fx import GraphModule

from ...compilation.switches import dump_model
from .complex_numbers.split import split_complex
from .context import Context, with_subgraphs
from .convert_in_kernels import convert_in_kernels
from .copy_scalar_constants import copy_scalar_constants
from .drop_branch_offsets import drop_branch_offsets
from .integer_activations import mark_integer_activations
from .make_results_contiguous import make_results_contiguous
from .select_halves import select_halves
from .select_kernels import select_kernels
from .selection.merge_linears import merge_linears
from .spell_out_slices import spell_out_slices
from .views_to_reshapes import views_to_reshapes
from .visible_strides import record_visible_strides, restore_visible_strides

Pass = Callable[[GraphModule, Context], None]


def _in_each_subgraph(*passes: Pass) -> Pass:
    """A graph goes through all before its branches do, since a pass may add or remove some."""

    def subgraphs(module: GraphModule, context: Context) -> None:
        for each in with_subgraphs(module):
            _run(passes, each, context)

    return subgraphs


PASSES = (
    views_to_reshapes,
    record_visible_strides,
    _in_each_subgraph(
        spell_out_slices,
        split_complex,
        mark_integer_activations,
        select_halves,
        merge_linears,
        select_kernels,
        drop_branch_offsets,
    ),
    restore_visible_strides,
)
EXPORT_PASSES = (copy_scalar_constants, convert_in_kernels, make_results_contiguous)
"""An export runs these too, once it has folded the constants."""


def run_passes(context: Context, passes: Iterable[Pass] = PASSES) -> None:
    dump_model("aten", lambda: _text(context.root))
    _run(passes, context.root, context)


def _run(passes: Iterable[Pass], module: GraphModule, context: Context) -> None:
    for each in passes:
        each(module, context)
        dump_model(each.__name__, lambda: _text(module))


def _text(module: GraphModule) -> str:
    return str(module.print_readable(print_output=False, include_stride=True))
