"""The errors that the backend raises."""


class TritonRiscvError(RuntimeError):
    """The base of all of them."""


class SettingError(TritonRiscvError, ValueError):
    """A variable has a bad value, or a tool is not installed."""


class InputError(TritonRiscvError, ValueError):
    """What an executable or a library should be made from is incomplete or contradictory."""


class CompileError(TritonRiscvError):
    """The compiler or the linker refused a kernel."""

    kinds: frozenset[str] = frozenset()
    """Of the diagnostics that make up the message, if any: arena-limit, size-limit or other."""


class LaunchError(TritonRiscvError):
    """A kernel could not be started or did not finish."""


class DeviceAssertionError(LaunchError):
    """A `tl.device_assert` failed."""


class KernelCrashError(LaunchError):
    """A kernel crashed under the emulator or on a board. Its tensors are as they were."""
