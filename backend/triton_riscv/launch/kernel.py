"""A compiled kernel that can be launched, with or without Triton."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..compilation.binary import Binary
from ..compilation.pipeline import Pipeline
from ..remote.qemu import emulator
from ..settings import current_settings
from ..system.runtime import python_launches, runtime
from ..system.spans import span
from .arguments import Packer, Parameter
from .native import NativeFunction
from .target_choice import launch_target, launch_threads


class Kernel:
    """`kernel[grid](*arguments)` launches it, and returns when every program has ended."""

    def __init__(
        self, binary: Binary, parameters: Sequence[Parameter], asm: dict[str, str] | None = None
    ) -> None:
        self.name = binary.name
        self.asm = asm or {}
        self.binary = binary
        self.parameters = parameters
        self.packer = Packer(binary.name, parameters)
        self.native = None if binary.remote else NativeFunction(binary)

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        if not 1 <= len(grid) <= 3:
            raise ValueError(f"the grid of kernel {self.name} has {len(grid)} axes, not 1 to 3")
        x, y, z, *_ = *grid, 1, 1

        def launch(*values: Any) -> None:
            if len(values) != (count := len(self.parameters)):
                raise TypeError(
                    f"kernel {self.name} takes {count} run-time arguments, not {len(values)}"
                )
            self.launch(x, y, z, values)

        return launch

    def launch(self, x: int, y: int, z: int, values: Sequence[Any]) -> None:
        """`values` holds each parameter at its place."""
        settings = current_settings()
        function = self.native.address if self.native else 0
        threads = settings.threads if self.native else launch_threads(settings)
        packed = self.packer.pack(function, x, y, z, threads, values)
        table = None
        if self.binary.checks_bounds:
            from .bounds import storage_table  # it needs NumPy, which most launches do not

            table = storage_table(self.parameters, values, self.binary.converts_pointers)
            packed += table.ctypes.data.to_bytes(8, "little")
        if self.binary.prints and sys.stdout:
            sys.stdout.flush()  # keeps Python's lines and the kernel's in order
        if self.native:
            if status := python_launches().triton_riscv_launch_from_python(packed):
                self.raise_native_failure(status)
        elif settings.board:
            from ..remote.boards import board

            arguments = [board.Argument(values[p.place], p.type) for p in self.parameters]
            board.launch(self.binary, settings, packed, arguments, table)
        else:
            spans = [span(values[parameter.place]) for parameter in self.parameters]
            emulator.launch(self.binary, settings, packed, spans)

    def raise_native_failure(self, status: int) -> None:
        raise self.binary.failure(status, runtime().triton_riscv_error())


def compile_ttir(text: str, *, enable_fp_fusion: bool = True) -> Kernel:
    """Compiles a kernel's `asm["ttir"]` for the target that the variables select.

    Constant arguments are already part of that text, so a launch passes only the others.
    """
    settings = current_settings()
    pipeline = Pipeline.for_launches(launch_target(settings), settings, enable_fp_fusion)
    compiled = pipeline.compile(text)
    sys.stderr.write(compiled.remarks)
    binary = pipeline.link(compiled, remote=settings.remote)
    kinds = compiled.arguments[:-1] if pipeline.check_bounds else compiled.arguments
    parameters = [Parameter(str(i), kind, i) for i, kind in enumerate(kinds)]
    return Kernel(binary, parameters, compiled.texts)
