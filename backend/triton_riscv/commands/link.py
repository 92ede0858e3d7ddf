"""`triton-riscv link`: a C program and our libraries as one executable for RISC-V."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..deploy.elf_tools import link_elf
from ..deploy.toolchain import RiscvToolchain
from ..errors import TritonRiscvError


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="triton-riscv link",
        description="Compile C files for RISC-V Linux, and link them with libraries of kernels or "
        "models. The header beside each library is found.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="C files, objects and libraries")
    add("-o", "--output", type=Path, required=True, metavar="ELF")
    add("--march", metavar="ISA", help="for the C files (default: TRITON_RISCV_MARCH)")
    add("--dynamic", action="store_true", help="link the C library dynamically")
    add("--link-arg", action="append", default=[], help="for the compiler, as in --link-arg=-s")
    options = parser.parse_intermixed_args(argv)
    sources = [file for file in options.files if file.suffix == ".c"]
    objects = [file for file in options.files if file.suffix != ".c"]
    if not sources or not objects:
        parser.error("give a C file, and a library or an object")
    flags = [*(f"-iquote{file.absolute().parent}" for file in objects), *options.link_arg]
    try:
        toolchain = RiscvToolchain.from_env()
        if options.march is not None:
            toolchain = replace(toolchain, march=options.march, llc_features=None)
        link_elf(
            objects,
            sources,
            options.output,
            toolchain=toolchain,
            static=not options.dynamic,
            extra_args=flags,
        )
    except (TritonRiscvError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
