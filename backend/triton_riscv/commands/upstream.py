"""`python -m triton.backends.riscv run|link`, the command line of RuyiAI's triton-riscv."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import fields, replace

from ..deploy.elf_tools import emulated_command, link_elf
from ..deploy.toolchain import RiscvToolchain
from ..errors import TritonRiscvError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m triton.backends.riscv", description="Link or run a RISC-V executable."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    link = commands.add_parser("link", help="make an executable of C programs and kernels")
    run = commands.add_parser("run", help="run an executable under QEMU, and exit as it does")
    for command, own in (link, ["--cc"]), (run, ["--qemu", "--qemu-cpu"]):
        for flag in "--triple", "--march", "--mabi", "--sysroot", *own:
            command.add_argument(flag, help="in place of its TRITON_RISCV_ variable")
    add = link.add_argument
    add("-o", "--output", required=True, metavar="ELF")
    add("--object", action="append", required=True, help="an object or a library; may be repeated")
    add("--runner", action="append", required=True, help="a C file; may be repeated")
    add("--dynamic", action="store_true", help="link the C library dynamically")
    add("--link-arg", action="append", default=[], help="for the compiler, as in --link-arg=-s")
    run.add_argument("elf", metavar="ELF")
    rest = run.add_argument("arguments", nargs=argparse.REMAINDER, help="for the executable")
    rest.required = False
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    chosen = {f.name: vars(options).get(f.name) for f in fields(RiscvToolchain)}
    try:
        toolchain = replace(RiscvToolchain.from_env(), **{n: v for n, v in chosen.items() if v})
        if options.command == "run":
            command = emulated_command(options.elf, options.arguments, toolchain)
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # else Python's SIG_IGN is inherited
            os.execv(command[0], command)
        link_elf(
            options.object,
            options.runner,
            options.output,
            toolchain=toolchain,
            static=not options.dynamic,
            extra_args=options.link_arg,
        )
    except (TritonRiscvError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
