import argparse
import json
from dataclasses import asdict, dataclass

from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import plan
from triton_riscv_bootstrap.errors import BootstrapError, redact
from triton_riscv_bootstrap.pins.releases import Releases
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


@dataclass(frozen=True)
class Row:
    component: str
    pinned: str
    newest: str | None = None  # None if the look-up failed
    usable: str | None = None  # the newest that has files for this host, which `update` takes
    note: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("components", nargs="*", metavar="COMPONENT", help="default: all")
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    options.add_selection(parser)


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter, recall_manifest=False)
    for name in arguments.components:
        plan.check_name(workspace, name)
    reporter.console.stderr = arguments.json  # a notice of a retry must not spoil the list
    releases = Releases(workspace)
    names = arguments.components or workspace.manifest.components
    rows = [row for name in names if (row := _row(workspace, releases, name))]
    if arguments.json:
        print(json.dumps([asdict(row) for row in rows], indent=1))
    elif shown := [row for row in rows if row.newest != row.pinned or row.note]:
        cells = [(row.component, row.pinned, row.newest or "unknown", row.note) for row in shown]
        reporter.table(("component", "pinned", "newest", "note"), cells)
    else:
        reporter.say(f"No newer release of {', '.join(row.component for row in rows) or 'any'}.")
    if failed := [row.component for row in rows if row.newest is None]:
        raise BootstrapError(
            f"the releases of {', '.join(failed)} could not be looked up",
            "The log has each cause. Name components to look up only those.",
        )
    return 0


def _row(workspace: Workspace, releases: Releases, name: str) -> Row | None:
    """None for a component that has no releases of its own."""
    component = workspace.manifest.components[name]
    try:
        newest = None if component.follows else releases.newest(component)
    except BootstrapError as error:
        workspace.reporter.log(f"{name}: {error.cause}\n{error.hint}")
        return Row(name, component.version, note=error.cause.splitlines()[0].rstrip(":"))
    if newest is None:
        return None
    notes = [f"not reached: {redact(page)}" for page in newest.unreached]
    if newest.usable != newest.released:
        notes.insert(0, f"for {workspace.host}: {newest.usable}")
    return Row(name, component.version, newest.released, newest.usable, "; ".join(notes))
