"""Bootstrap only copies the C that exports compile, so its warnings show here."""

import subprocess

from support.programs import need_component
from support.sanitizers import RUNTIME
from triton_riscv.export.c_libraries import include_flags
from triton_riscv.tools import installed_tools


def test_the_c_of_exports_has_no_warning():
    need_component("transformers")
    folders = ("model", "text", "llm", "embedding", "image", "speech", "programs")
    sources = [file for folder in folders for file in (RUNTIME / folder).rglob("*.c")]
    flags = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror", "-Qunused-arguments"]
    flags += ["-D_GNU_SOURCE", f"-I{RUNTIME}", f"-I{RUNTIME / 'include'}", *include_flags()]
    command = [*installed_tools().entries["host_cc"], *flags, "-fsyntax-only", *sources]
    subprocess.run(command, check=True)
