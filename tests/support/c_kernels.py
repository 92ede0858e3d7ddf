"""Builds the kernels of tests/backend/kernels.c for the target that the variables select."""

import functools
import subprocess
from pathlib import Path

from triton_riscv import Kernel
from triton_riscv.compilation.binary import Binary
from triton_riscv.compilation.pipeline import link_shared
from triton_riscv.compilation.target import HOST_IS_RISCV, Target
from triton_riscv.launch.arguments import Parameter
from triton_riscv.settings import current_settings
from triton_riscv.tools import installed_tools

SOURCE = Path(__file__).parents[1] / "backend" / "kernels.c"


@functools.cache
def library(remote):
    tools = installed_tools()
    compiler = tools.entries["host_cc"]
    if remote and not HOST_IS_RISCV:
        compiler = [tools.path("llvm_bin") / "clang", "--no-default-config", "-march=rv64gc"]
        compiler += ["--target=riscv64-linux-gnu", f"--sysroot={tools.path('sysroot')}"]
        compiler += [f"--gcc-install-dir={tools.path('gcc_install_dir')}"]
    include = tools.runtime(cross=False) / "include"
    command = [*compiler, "-w", "-O1", "-fPIC", f"-I{include}", "-c", SOURCE, "-o", "-"]
    code = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return link_shared(code, Target("rv64gc" if remote else None))


def c_kernel(name, *types, arena_bytes=64):
    remote = current_settings().remote
    march = "rv64gc" if remote else None
    binary = Binary(
        name, f"{name}_programs", arena_bytes, library(remote), march, remote, prints=True
    )
    return Kernel(binary, [Parameter(f"p{i}", kind, i) for i, kind in enumerate(types)])
