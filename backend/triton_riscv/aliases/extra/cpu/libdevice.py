from triton_riscv.libdevice import *  # noqa: F403
