"""Any module that `torch.export` takes, as a folder for a board."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...system.programs import StrPath
from ..toolchain import RiscvToolchain
from .files import FORMATS


def export_model(
    module: Any,
    args: tuple[Any, ...],
    folder: StrPath,
    *,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    weights: str = "f32",
    name: str = "model",
    toolchain: RiscvToolchain | None = None,
    mcpu: str | None = None,
    host: bool = False,
) -> Path:
    """Writes `libNAME.a`, `NAME.h`, `weights.bin` and the executable `run` into `folder`.

    `args`, `kwargs` and `dynamic_shapes` are those of `torch.export.export`.
    """
    # Late, as `from triton_riscv import *` must work without torch.
    import torch
    from torch.utils._pytree import tree_leaves, tree_map_only

    from ...torch.exporting import lower_programs
    from ...torch.launches import tracing_launches
    from .folder import RUN, Machine, check_destination, write_folder
    from .plan import make_plan

    if weights not in FORMATS:
        raise InputError(f"weights is {weights!r}, but must be one of {', '.join(FORMATS)}")
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"the module is a {type(module).__name__}, not a torch.nn.Module")
    if not isinstance(args, tuple | list):
        raise InputError(f"args is a {type(args).__name__}, but must be a tuple, such as (x,)")
    machine = Machine(toolchain, mcpu, host=host)
    check_destination(Path(folder), name, [RUN.name])
    # Tracing would keep an example's strides and aliases, which a call's inputs do not have.
    examples = tree_map_only(
        torch.Tensor,
        lambda tensor: tensor.detach().clone(memory_format=torch.contiguous_format),
        (tuple(args), dict(kwargs or {})),
    )
    with torch.no_grad(), tracing_launches():
        traced = torch.export.export(module, *examples, dynamic_shapes=dynamic_shapes)
    names = []
    for node in traced.graph.find_nodes(op="placeholder"):
        if isinstance(node.meta["val"], torch.SymInt):
            raise InputError(f"{node.name} is a number that varies; pass it as a tensor")
        if node.name in traced.graph_signature.user_inputs and torch.is_tensor(node.meta["val"]):
            names.append(node.name)
    (program,) = lower_programs([traced], weights=weights)
    # `Dim.AUTO` and `Dim.DYNAMIC` are recorded as starting at 2, but torch takes 1 for them too.
    if all(getattr(dim, "min", None) != 2 for dim in tree_leaves(dynamic_shapes)):
        ranges = {s: (1 if low == 2 else low, high) for s, (low, high) in program.ranges.items()}
        program = replace(program, ranges=ranges)
    plan = make_plan({"forward": program}, names)
    write_folder(plan, Path(folder), name, machine, [RUN], lambda news: None)
    return Path(folder)
