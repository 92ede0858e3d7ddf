"""Which CPU a launch is compiled for."""

from ..compilation.target import HOST_IS_RISCV, Target, default_march, host_extensions
from ..errors import SettingError
from ..remote import emulator
from ..settings import Settings
from ..system import isa


def launch_target(settings: Settings) -> Target:
    """The CPU on which `kernel[grid](...)` runs."""
    if not settings.emulated:
        if not HOST_IS_RISCV:
            return Target()
        if settings.march and (missing := isa.lacking(settings.march, host_extensions())):
            raise SettingError(
                f"TRITON_RISCV_MARCH is {settings.march}, but this CPU lacks {', '.join(missing)}"
            )
    elif settings.qemu_cpu and not settings.march:
        present = emulator.cpu_extensions(settings)
        march = default_march(settings)
        if present is not None and isa.lacking(march, present):
            return Target(isa.march_of(isa.extensions(march) & present))
    return Target(default_march(settings))
