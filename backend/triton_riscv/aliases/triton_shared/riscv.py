from triton_riscv.commands.upstream import main
from triton_riscv.deploy.elf import (
    compile_and_run_kernel,
    compile_kernel_to_elf,
    standalone_kernel_cli,
)
from triton_riscv.deploy.elf_tools import dump_assembly, link_elf, run_qemu
from triton_riscv.deploy.sources import compile_and_run, compile_to_elf, make_standalone_source
from triton_riscv.deploy.toolchain import RiscvToolchain

__all__ = [
    "RiscvToolchain",
    "compile_and_run",
    "compile_and_run_kernel",
    "compile_kernel_to_elf",
    "compile_to_elf",
    "dump_assembly",
    "link_elf",
    "make_standalone_source",
    "run_qemu",
    "standalone_kernel_cli",
]

if __name__ == "__main__":
    raise SystemExit(main())
