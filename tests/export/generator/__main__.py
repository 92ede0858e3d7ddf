"""Tries one generated module for each seed: compiled and exported, against eager torch."""

import functools
from pathlib import Path

import torch

import triton_riscv.torch.tracing.modules  # noqa: F401  (once, and not in each child)
from export.generator.compare import compare
from export.generator.modules import design_of
from support.generators import Generator, main, parser_for

WAYS = ["compile", "export"]


def _source(seed, statements):
    design = design_of(seed)
    inputs = f"{design.shapes}, {design.dtype}, {design.layout}, extreme={design.extreme}"
    return f"# inputs: {inputs}\n# calls: {design.calls}\n{design.source(statements)}"


if __name__ == "__main__":
    torch.set_num_threads(1)  # its threads would not survive a fork
    parser = parser_for("export.generator", __doc__)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS, help="default: both")
    options = parser.parse_args()
    modules = Generator(
        noun="modules",
        folder=Path(__file__).parent,
        statements_of=lambda seed: tuple(range(len(design_of(seed).body))),
        source=_source,
        compare=functools.partial(compare, ways=options.ways),
        per_child=100,
    )
    main(modules, options, options.ways)
