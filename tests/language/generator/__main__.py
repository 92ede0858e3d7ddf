"""Tries one generated kernel for each seed, on the target that the variables select."""

import argparse
import hashlib
import os
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

os.environ.setdefault("TRITON_DEFAULT_BACKEND", "cpu")  # looking for a GPU imports torch

from language.generator.statements import build, statements_of
from language.generator.worker import Worker
from triton_riscv.settings import LOWERINGS, current_settings
from triton_riscv.tools import installed_tools

_KERNELS_BETWEEN_COUNTS = 500


def _parser():
    parser = argparse.ArgumentParser(prog="python -m language.generator", description=__doc__)
    option = parser.add_argument
    option("--first", type=int, default=0, metavar="SEED", help="default: %(default)s")
    option("--count", type=int, default=100, metavar="N", help="default: %(default)s")
    option("--seed", type=int, help="try only this one, even if it is on record, and print it")
    option("--lowerings", nargs="+", choices=LOWERINGS, default=["vector"], help="default: vector")
    option("--timeout", type=float, default=120, metavar="SECONDS", help="for one kernel")
    option(
        "--output",
        type=Path,
        default=Path(__file__).parents[3] / "build/generated",
        metavar="FOLDER",
        help="for the record that a run resumes from, and failing kernels (default: %(default)s)",
    )
    return parser


def _run_name(lowerings):
    """Results carry over only to a run with the same target, compiler and generator."""
    settings = current_settings()
    sources = [file.read_text() for file in sorted(Path(__file__).parent.glob("*.py"))]
    variables = sorted(item for item in os.environ.items() if item[0].startswith("TRITON_RISCV_"))
    digest = hashlib.sha256(
        repr([sys.prefix, installed_tools().fingerprint(), variables, sources]).encode()
    )
    target = f"qemu{settings.vlen}" if settings.emulated else "native"
    return "-".join([target, *lowerings, digest.hexdigest()[:8]])


def _shrink(worker, seed, outcome):
    """Leaves out each statement that the failure does not need."""
    statements = statements_of(seed)
    for dropped in statements if outcome.kind != "hung" else ():
        if fewer := tuple(kept for kept in statements if kept != dropped):
            again = worker.attempt(seed, fewer)
            if again.kind == outcome.kind:
                statements, outcome = fewer, again
    return statements, outcome


def _try(worker, seed, folder):
    """Returns the kind of outcome. A kernel that fails is kept."""
    outcome = worker.attempt(seed, statements_of(seed))
    if not outcome.passed:
        statements, outcome = _shrink(worker, seed, outcome)
        program, file = build(seed, statements), folder / f"seed_{seed}.py"
        notes = [
            f"{outcome.kind}: {outcome.details}",
            f"{program.programs} programs, scalars {program.scalars()}",
            *(f"{name}: {t.dtype} x {t.region} a program" for name, t in program.tensors.items()),
            f"pointers (tensor, offset): {program.pointers}",
        ]
        comment = "".join(f"# {line}\n" for line in "\n".join(notes).splitlines())
        file.write_text(comment + program.source())
        print(f"seed {seed} {outcome.kind}: {outcome.details.strip()}\n  {file}", flush=True)
    return outcome.kind


def _campaign(worker, seeds, folder):
    record = folder / "record.txt"
    record.touch()
    lines = (line.partition(" ") for line in record.read_text().splitlines())
    kinds = {int(seed): kind for seed, _, kind in lines if kind and int(seed) in seeds}
    remaining, start = [seed for seed in seeds if seed not in kinds], time.monotonic()

    def report(tried):
        counts = ", ".join(f"{n} {kind}" for kind, n in Counter(kinds.values()).most_common())
        pace = f"; {(time.monotonic() - start) / tried:.3f} s each" if tried else ""
        print(f"{len(kinds)} of {len(seeds)} kernels: {counts}{pace}", flush=True)

    with record.open("a", buffering=1) as file:  # whole lines, so runs of other seeds may share it
        for tried, seed in enumerate(remaining, 1):
            kinds[seed] = _try(worker, seed, folder)
            file.write(f"{seed} {kinds[seed]}\n")
            if tried % _KERNELS_BETWEEN_COUNTS == 0 and tried < len(remaining):
                report(tried)
    report(len(remaining))
    failed = sorted(seed for seed, kind in kinds.items() if kind != "passed")
    if failed:
        print(f"Failed seeds, kept in {folder}:", *failed)
    return not failed


def main():
    options = _parser().parse_args()
    folder = options.output / _run_name(options.lowerings)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Worker(options.lowerings, options.timeout)) as worker:
        if options.seed is None:
            return _campaign(worker, range(options.first, options.first + options.count), folder)
        print(build(options.seed).source(), flush=True)
        kind = _try(worker, options.seed, folder)
        print(f"seed {options.seed}: {kind}")
        return kind == "passed"


if __name__ == "__main__":
    try:
        sys.exit(not main())
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")
