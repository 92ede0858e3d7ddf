"""The command of a generator: tries a program for each seed, and keeps those that fail."""

import argparse
import hashlib
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from support.worker import Worker
from triton_riscv.settings import current_settings
from triton_riscv.tools import installed_tools


class Generator(NamedTuple):
    noun: str  # what it makes, in the plural
    folder: Path  # of its sources
    statements_of: Callable  # of a seed
    source: Callable  # of a seed and some of its statements, with its inputs in a comment
    compare: Callable  # those, and a file to write them to
    per_child: int


def parser_for(package, description):
    parser = argparse.ArgumentParser(prog=f"python -m {package}", description=description)
    option = parser.add_argument
    option("--first", type=int, default=0, metavar="SEED", help="default: %(default)s")
    option("--count", type=int, default=100, metavar="N", help="default: %(default)s")
    option("--seed", type=int, help="try only this one, even if it is on record, and print it")
    option("--timeout", type=float, default=120, metavar="SECONDS", help="for one seed")
    option(
        "--output",
        type=Path,
        default=Path(__file__).parents[2] / "build/generated",
        metavar="FOLDER",
        help="for the record that a run resumes from, and failures (default: %(default)s)",
    )
    return parser


def _run_name(generator, choices):
    """Results carry over only to a run with the same target, compiler and generator."""
    settings = current_settings()
    sources = [file.read_text() for file in sorted(generator.folder.glob("*.py"))]
    variables = sorted(item for item in os.environ.items() if item[0].startswith("TRITON_RISCV_"))
    digest = hashlib.sha256(
        repr([sys.prefix, installed_tools().fingerprint(), variables, sources]).encode()
    )
    target = f"qemu{settings.vlen}" if settings.emulated else "native"
    return "-".join([target, *choices, digest.hexdigest()[:8]])


def _shrink(worker, seed, statements, outcome):
    """Leaves out each statement that the failure does not need."""
    for dropped in statements if outcome.kind != "hung" else ():
        if fewer := tuple(kept for kept in statements if kept != dropped):
            again = worker.attempt(seed, fewer)
            if again.kind == outcome.kind:
                statements, outcome = fewer, again
    return statements, outcome


def _try(generator, worker, seed, folder):
    """Returns the kind of outcome. A program that fails is kept."""
    statements = generator.statements_of(seed)
    outcome = worker.attempt(seed, statements)
    if not outcome.passed:
        statements, outcome = _shrink(worker, seed, statements, outcome)
        file, report = folder / f"seed_{seed}.py", f"{outcome.kind}: {outcome.details}"
        comment = "".join(f"# {line}\n" for line in report.splitlines())
        file.write_text(comment + generator.source(seed, statements))
        print(f"seed {seed} {outcome.kind}: {outcome.details.strip()}\n  {file}", flush=True)
    return outcome.kind


def _campaign(generator, worker, seeds, folder):
    record = folder / "record.txt"
    record.touch()
    lines = (line.partition(" ") for line in record.read_text().splitlines())
    kinds = {int(seed): kind for seed, _, kind in lines if kind and int(seed) in seeds}
    remaining, start = [seed for seed in seeds if seed not in kinds], time.monotonic()

    def report(tried):
        counts = ", ".join(f"{n} {kind}" for kind, n in Counter(kinds.values()).most_common())
        pace = f"; {(time.monotonic() - start) / tried:.3f} s each" if tried else ""
        print(f"{len(kinds)} of {len(seeds)} {generator.noun}: {counts}{pace}", flush=True)

    with record.open("a", buffering=1) as file:  # whole lines, so runs of other seeds may share it
        for tried, seed in enumerate(remaining, 1):
            kinds[seed] = _try(generator, worker, seed, folder)
            file.write(f"{seed} {kinds[seed]}\n")
            if tried % generator.per_child == 0 and tried < len(remaining):
                report(tried)
    report(len(remaining))
    failed = sorted(seed for seed, kind in kinds.items() if kind != "passed")
    if failed:
        print(f"Failed seeds, kept in {folder}:", *failed)
    return not failed


def _passes(generator, options, choices):
    folder = options.output / _run_name(generator, choices)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(Worker(generator.compare, options.timeout, generator.per_child)) as worker:
        if options.seed is None:
            seeds = range(options.first, options.first + options.count)
            return _campaign(generator, worker, seeds, folder)
        print(generator.source(options.seed, generator.statements_of(options.seed)), flush=True)
        kind = _try(generator, worker, options.seed, folder)
        print(f"seed {options.seed}: {kind}")
        return kind == "passed"


def main(generator, options, choices):
    """Runs with other `choices` keep other records."""
    try:
        sys.exit(not _passes(generator, options, choices))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")
