import argparse
import os
import shlex
from pathlib import Path

from rich.filesize import decimal

from triton_riscv_bootstrap.building import patches
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import bundle_writer, plan
from triton_riscv_bootstrap.model.host import local_architecture
from triton_riscv_bootstrap.model.manifest import for_host
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_jobs(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="BUNDLE",
        help="a file whose name ends in .tar, or a folder (default: triton-riscv-HOST-pyX.Y.tar)",
    )


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    host = workspace.host
    output = arguments.output or Path(f"triton-riscv-{host.arch}-py{host.python}.tar")
    output = output.expanduser().resolve()
    bundle_writer.check_output(output)
    for component in workspace.manifest.components.values():
        for variable in component.own_tree:
            os.environ.pop(variable, None)  # the other machine does not have this one's trees
    _choose_for_another_machine(workspace)
    reporter.say(f"Collecting for {host} {workspace.choices}".rstrip())
    with store.in_use(reporter):
        recipes = plan.make(workspace, record_missing=True)
        size = bundle_writer.write(workspace, recipes, output)
    reporter.close()
    rows = [(recipe.name, recipe.version, recipe.kind) for recipe in recipes]
    reporter.table(("component", "version", "source"), rows)
    required = {item.package or item.what for recipe in recipes for item in recipe.prerequisites()}
    if any(map(_needs_git, recipes)):
        required.add("git")
    reporter.say(f"That host needs, by Debian's names: {' '.join(['python3', *sorted(required)])}")
    reporter.say(f"Wrote {output} ({decimal(size)})")
    reporter.say(f"There, run: triton-riscv bootstrap --offline --from {shlex.quote(output.name)}")
    return 0


def _choose_for_another_machine(workspace: Workspace) -> None:
    """The manifest's choices only work together, so a flag for one of them sets all aside."""
    arch, choices = workspace.host.arch, workspace.choices
    usual = for_host(workspace.manifest.bundle, arch, None)
    if not usual or arch == local_architecture():
        return
    differing = {name for name, kind in choices.sources.items() if usual.source.get(name) != kind}
    differing |= set(choices.added) - set(usual.source) | set(choices.dropped) - set(usual.without)
    if not differing & usual.names:
        choices.dropped = sorted({*choices.dropped, *usual.without})
        choices.sources |= usual.source


def _needs_git(recipe: Recipe) -> bool:
    return recipe.kind != "portable" and bool(recipe.pin.git or patches.applied_series(recipe))
