import argparse
import json
import sys
from pathlib import Path

from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.commands.sbom import cyclonedx
from triton_riscv_bootstrap.engine import plan
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write it there (default: print it)"
    )


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    recipes = plan.make(workspace)
    for recipe in recipes:
        if recipe.unlocked:
            what = f"{recipe.name}: the lock has no digest for {', '.join(recipe.unlocked)}"
            print(f"notice: {what} on {workspace.host}", file=sys.stderr)
    text = json.dumps(cyclonedx.describe(workspace, recipes), indent=2) + "\n"
    if arguments.output in (None, Path("-")):
        sys.stdout.write(text)
    else:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        arguments.output.write_text(text)
        print(f"Wrote {arguments.output}")
    return 0
