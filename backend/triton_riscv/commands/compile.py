"""`triton-riscv compile`: kernels as a C library for RISC-V."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from triton.errors import TritonError

from ..deploy.library import build_library, library_name
from ..deploy.request import find_kernel, make_signature, parse_constants
from ..deploy.signature import Signature
from ..deploy.toolchain import RiscvToolchain
from ..errors import CompileError, InputError, TritonRiscvError

_EXAMPLE = """
--signature, --constant and --name apply to the kernels named just before them:

  triton-riscv compile -o libkernels.a --mcpu spacemit-x60 \\
      k.py:add k.py:multiply --signature '*fp32, *fp32, *fp32, i32' --constant BLOCK=1024 \\
      k.py:relu --signature 'x=*fp16, n=i32' --constant BLOCK=256 --name relu_fp16
"""


class _InOrder(argparse.Action):
    """Notes which kernels each option follows."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        groups = namespace.groups
        if self.dest == "kernel" and groups[-1].get("kernel") and len(groups[-1]) > 1:
            groups.append({})
        groups[-1].setdefault(self.dest, []).append(values)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="triton-riscv compile",
        description="Compile kernels to a C library and a header, with a function KERNEL_launch "
        "for each.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("kernel", nargs="?", metavar="FILE.py:KERNEL", help="one or more kernels")
    add("--kernel", action=_InOrder, help=argparse.SUPPRESS)
    add(
        *("-s", "--signature"),
        action=_InOrder,
        metavar="TYPES",
        help="the parameters' types, in order ('*fp32, i32') or by name ('x=*fp32, n=i32')",
    )
    add(
        *("-D", "--constant"),
        action=_InOrder,
        metavar="NAME=VALUE",
        help="the value of a tl.constexpr, or of any other parameter; may be repeated",
    )
    add("--name", action=_InOrder, help="call the function NAME_launch")
    cpu = parser.add_mutually_exclusive_group().add_argument
    cpu("--march", metavar="ISA", help="such as rv64gcv (default: TRITON_RISCV_MARCH)")
    cpu("--mcpu", metavar="CORE", help="a core that LLVM knows, such as spacemit-x60")
    add(
        *("-o", "--output"),
        default=".",
        metavar="PATH",
        help="libNAME.a, libNAME.so, or a folder for libKERNEL.a (default: this folder)",
    )
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--static", action="store_true", help="an archive; the default, unless PATH ends in .so")
    kind("--shared", action="store_true", help="a shared library")
    add("--header", type=Path, metavar="FILE", help="default: NAME.h beside the library")
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    """argparse forgets where positional arguments stood, so they become options first."""
    parser, words, is_value = _parser(), [], False
    for word in argv:
        words.append(word if is_value or word.startswith("-") else f"--kernel={word}")
        action = parser._option_string_actions.get(word)
        is_value = action is not None and action.nargs != 0
    options = parser.parse_args(words, argparse.Namespace(groups=[{}]))
    if "kernel" not in options.groups[0]:
        parser.error("the kernel is missing: name one as FILE.py:KERNEL")
    return options


def _kernels(groups: list[dict[str, list[str]]]) -> dict[str, Signature]:
    kernels: dict[str, Signature] = {}
    for group in groups:
        found = [find_kernel(reference) for reference in group["kernel"]]
        constants = parse_constants(group.get("constant", []), [kernel for kernel, _ in found])
        for reference, (kernel, module) in zip(group["kernel"], found, strict=True):
            name = group.get("name", [reference.rpartition(":")[2]])[-1]
            if not (name.isidentifier() and name.isascii()) or name.startswith("triton_riscv"):
                raise InputError(f"{name!r} cannot name a C function; choose another with --name")
            if name in kernels:
                raise InputError(f"two kernels are called {name}; give each its own --name")
            kernels[name] = make_signature(kernel, module, group.get("signature", []), constants)
    return kernels


def _library(options: argparse.Namespace, first_kernel: str) -> tuple[Path, bool]:
    """Its path, and whether it is shared."""
    path = Path(options.output)
    if path.is_dir() or options.output.endswith("/") or not path.suffix:
        return path / f"lib{first_kernel}.{'so' if options.shared else 'a'}", options.shared
    shared = ".so" in path.suffixes
    if not shared and path.suffix != ".a":
        raise InputError(f"the output {path} must end in .a or .so, or be a folder")
    if options.static if shared else options.shared:
        raise InputError(f"the name {path} does not suit --{'static' if shared else 'shared'}")
    return path, shared


def main(argv: Sequence[str]) -> int:
    options = _parse(argv)
    try:
        toolchain = RiscvToolchain.from_env()
        if options.march is not None or options.mcpu is not None:
            toolchain = replace(toolchain, march=options.march or "", llc_features=None)
        cpu = toolchain.cpu(options.mcpu)
        kernels = _kernels(options.groups)
        library, shared = _library(options, next(iter(kernels)))
        header = options.header or library.with_name(f"{library_name(library)}.h")
        files = build_library(kernels, library, header, shared=shared, cpu=cpu, toolchain=toolchain)
    except (TritonRiscvError, TritonError, OSError) as error:
        says_error = isinstance(error, CompileError) and error.kinds
        print(error if says_error else f"error: {error}", file=sys.stderr)
        return 1
    print(*files, sep="\n")
    return 0
