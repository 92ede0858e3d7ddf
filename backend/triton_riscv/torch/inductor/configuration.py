"""How Inductor is to compile for us: its settings, its block sizes and its decompositions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch
from torch._decomp import get_decompositions
from torch._dynamo import config as dynamo_config
from torch._inductor import ir, lowering
from torch._inductor.choices import InductorChoices
from torch._inductor.codegen.simd_kernel_features import SIMDKernelFeatures
from torch._inductor.codegen.triton import FixedTritonConfig
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.virtualized import V
from torch._ops import OpOverload
from torch.fx import Node

from ...kernels.tiles import inductor_blocks
from ..decompositions.table import DECOMPOSITIONS
from ..operators import OPERATORS

SETTINGS = {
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
    # It takes x * 0 for 0 even if x is NaN (pytorch#186281), and an export's state of one element
    # for a constant (pytorch#165444).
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

# Otherwise Dynamo runs a recurrent layer on the host, and may never call the backend to say so.
dynamo_config.allow_rnn = True


class Choices(InductorChoices):  # type: ignore[misc]
    """Gives each kernel one block size."""

    @staticmethod
    def reduction_split_factor(*_: object, **__: object) -> int:
        """The programs of a split scan would wait for each other."""
        return 1

    def triton_kernel_kwargs(
        self,
        kernel_cls: type,
        features: SIMDKernelFeatures,
        groups: Sequence[dict[str, sympy.Expr]],
        kernel_kwargs: dict[str, Any],
    ) -> dict[str, object]:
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


def _require_dense(
    dense: frozenset[int], _: Node, *arguments: object, **keywords: object
) -> tuple[list[object], dict[str, object]]:
    return [
        ir.ExternKernel.require_contiguous(value)
        if at in dense and isinstance(value, ir.IRNode)
        else value
        for at, value in enumerate(arguments)
    ], keywords


for _operator, (_, _dense) in OPERATORS.items():
    lowering.make_fallback(_operator, functools.partial(_require_dense, _dense), warn=False)


@functools.cache
def decompositions() -> dict[OpOverload, Callable[..., object]]:
    # Inductor's own leaves bfloat16 to the host.
    plain = get_decompositions([torch.ops.aten.index_add.default])
    return dict(select_decomp_table()) | dict(plain) | DECOMPOSITIONS
