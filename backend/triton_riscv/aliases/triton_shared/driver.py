from triton_riscv.driver import CPUDriver
from triton_riscv.driver import Utils as CPUUtils
from triton_riscv.launch.launcher import Launcher as CPULauncher

__all__ = ["CPUDriver", "CPULauncher", "CPUUtils"]
