from triton_riscv.deploy.elf import (
    compile_and_run_kernel,
    compile_kernel_to_elf,
    standalone_kernel_cli,
)
from triton_riscv.deploy.elf_tools import dump_assembly, run_qemu
from triton_riscv.deploy.toolchain import RiscvToolchain

__all__ = [
    "RiscvToolchain",
    "compile_and_run_kernel",
    "compile_kernel_to_elf",
    "dump_assembly",
    "run_qemu",
    "standalone_kernel_cli",
]
