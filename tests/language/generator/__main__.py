"""Tries one generated kernel for each seed, on the target that the variables select."""

import os
from pathlib import Path

os.environ.setdefault("TRITON_DEFAULT_BACKEND", "cpu")  # looking for a GPU imports torch

from language.generator.compare import compare
from language.generator.statements import build, statements_of
from support.generators import Generator, main, parser_for
from triton_riscv.settings import LOWERINGS


def _source(seed, statements):
    program = build(seed, statements)
    notes = [
        f"{program.programs} programs, scalars {program.scalars()}",
        *(f"{name}: {t.dtype} x {t.region} a program" for name, t in program.tensors.items()),
        f"pointers (tensor, offset): {program.pointers}",
    ]
    return "".join(f"# {note}\n" for note in notes) + program.source()


if __name__ == "__main__":
    parser = parser_for("language.generator", __doc__)
    parser.add_argument(
        "--lowerings", nargs="+", choices=LOWERINGS, default=["vector"], help="default: vector"
    )
    options = parser.parse_args()
    kernels = Generator(
        noun="kernels",
        folder=Path(__file__).parent,
        statements_of=statements_of,
        source=_source,
        compare=lambda seed, kept, file: compare(build(seed, kept), file, options.lowerings),
        per_child=500,
    )
    main(kernels, options, options.lowerings)
