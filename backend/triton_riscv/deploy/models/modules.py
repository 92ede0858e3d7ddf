"""Any module that `torch.export` takes, as a folder for a board."""

from collections.abc import Mapping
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

    from ...torch.modules import lower_module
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
    program, names = lower_module(
        module, (tuple(args), dict(kwargs or {})), dynamic_shapes, weights
    )
    plan = make_plan({"forward": program}, names)
    write_folder(plan, Path(folder), name, machine, [RUN], lambda news: None)
    return Path(folder)
