"""Which CPU a launch is compiled for."""

import warnings

from ..compilation.target import HOST_IS_RISCV, Target, default_march, host_cores
from ..remote import emulator
from ..settings import Settings
from ..system import isa


def launch_target(settings: Settings) -> Target:
    """The CPU on which `kernel[grid](...)` runs."""
    if not settings.emulated:
        if not HOST_IS_RISCV:
            return Target()
        _warn_of_doubts(settings.march, host_cores(), "this CPU")
    elif settings.qemu_cpu and not settings.march:
        present = emulator.cpu_extensions(settings)
        march = default_march(settings)
        if present is not None and isa.lacking(march, present):
            return Target(isa.march_of(isa.extensions(march) & present))
    return Target(default_march(settings))


def _warn_of_doubts(march: str | None, cores: isa.Cores, machine: str) -> None:
    """The user's value wins, as a kernel knows only what its device tree lists."""
    if march and (missing := sorted(isa.extensions(march) & cores.absent)):
        doubt = f"TRITON_RISCV_MARCH is {march}, but {machine} seems to lack {', '.join(missing)}"
        warnings.warn(doubt, RuntimeWarning, stacklevel=1)
