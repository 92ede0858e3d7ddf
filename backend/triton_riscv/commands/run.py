"""`triton-riscv run`: a RISC-V executable under the pinned QEMU, or on a board."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from ..deploy.elf_tools import check_executable, emulated_command
from ..deploy.toolchain import RiscvToolchain
from ..errors import TritonRiscvError
from ..export.on_board import is_exported_model, run_model_on_board
from ..remote.boards.executables import run_on_board
from ..settings import current_settings


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="triton-riscv run",
        description="Run a RISC-V Linux executable under QEMU, or on the board of "
        "TRITON_RISCV_TARGET=ssh://..., and exit as it does.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--vlen",
        choices=("128", "256", "512", "1024"),
        help="the vector length in bits (default: TRITON_RISCV_VLEN, or 256)",
    )
    parser.add_argument("elf", metavar="ELF")
    rest = parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, help="for the executable, such as --repeat N"
    )
    rest.required = False
    options = parser.parse_args(argv)
    try:
        if (settings := current_settings()).board:
            if options.vlen:
                parser.error("--vlen has no effect on a board")
            check_executable(options.elf)
            elf, out = Path(options.elf), sys.stdout.buffer
            run = run_model_on_board if is_exported_model(elf) else run_on_board
            return run(settings, elf, options.arguments, out)
        if options.vlen:
            if os.environ.get("TRITON_RISCV_QEMU_CPU"):
                parser.error("--vlen has no effect while TRITON_RISCV_QEMU_CPU is set")
            os.environ["TRITON_RISCV_VLEN"] = options.vlen
        command = emulated_command(options.elf, options.arguments, RiscvToolchain.from_env())
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which would be inherited
        os.execv(command[0], command)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except TritonRiscvError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        print(
            f"error: cannot run {error.filename or options.elf}: {error.strerror}", file=sys.stderr
        )
    return 1
