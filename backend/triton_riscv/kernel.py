"""A compiled kernel that can be launched, with or without Triton."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import emulator
from .arguments import Packer, Parameter, span
from .binary import Binary
from .native import NativeFunction
from .pipeline import compile_text, link_shared
from .settings import current_settings
from .target import launch_target


class Kernel:
    """`kernel[grid](*arguments)` launches it, and returns when every program has ended."""

    def __init__(
        self, binary: Binary, parameters: Sequence[Parameter], asm: dict[str, str] | None = None
    ) -> None:
        self.name = binary.name
        self.asm = asm or {}
        self._binary = binary
        self._pack = Packer(binary.name, parameters).pack
        self._native = None if binary.emulated else NativeFunction(binary)

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        if not 1 <= len(grid) <= 3:
            raise ValueError(f"the grid of kernel {self.name} has {len(grid)} axes, not 1 to 3")
        return lambda *values: self.launch((*grid, 1, 1)[:3], values)

    def launch(self, grid: Sequence[int], values: Sequence[Any]) -> None:
        """`grid` has three extents, and `values` are the run-time arguments alone."""
        settings = current_settings()
        if self._binary.prints and sys.stdout:
            sys.stdout.flush()  # keeps Python's lines and the kernel's in order
        if native := self._native:
            native.launch(self._pack(native.address, grid, settings.threads, values))
        else:
            packed = self._pack(0, grid, settings.threads, values)
            emulator.launch(self._binary, settings, packed, [span(value) for value in values])


def compile_ttir(text: str, *, enable_fp_fusion: bool = True) -> Kernel:
    """Compiles a kernel's `asm["ttir"]` for the target that the variables select.

    Constant arguments are already part of that text, so a launch passes only the others.
    """
    settings = current_settings()
    target = launch_target(settings)
    compiled = compile_text(
        text,
        target,
        lowering=settings.lowering,
        fp_fusion=enable_fp_fusion,
        remarks=settings.remarks,
    )
    sys.stderr.write(compiled.remarks)
    binary = Binary(
        name=compiled.name,
        symbol=compiled.symbol,
        arena_bytes=compiled.arena_bytes,
        code=link_shared(compiled.object_code, target),
        march=target.march,
        emulated=settings.emulated,
        prints=compiled.prints,
    )
    parameters = [Parameter(str(i), kind) for i, kind in enumerate(compiled.arguments)]
    return Kernel(binary, parameters, compiled.texts)
