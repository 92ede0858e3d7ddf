"""The bootstrapped cc, CMake and Ninja under their usual names, so the system need have none."""

import shlex

from triton_riscv.tools import installed_tools


def link_build_programs(folder):
    folder.mkdir(exist_ok=True)
    tools = installed_tools()
    for name in ("cc", "c++"):
        command = shlex.join([*tools.entries["host_cc"], "-Qunused-arguments"])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    for name in ("cmake", "ninja", "ccache"):
        if (program := tools.path("llvm_bin") / name).exists():
            (folder / name).symlink_to(program)
    return folder
