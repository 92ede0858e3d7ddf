import argparse

from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import plan
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.pins import locking
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument(
        "--upgrade",
        nargs="*",
        metavar="NAME",
        help="look these components (default: all) up again, though their pins are unchanged",
    )


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter, recall_manifest=False)
    manifest, lock = workspace.manifest, workspace.lock
    for name in arguments.upgrade or []:
        plan.check_name(workspace, name)
    upgraded = manifest.components if arguments.upgrade == [] else arguments.upgrade or []
    with store.in_use(reporter):
        renewed = locking.renewed(workspace, upgraded)
    # A lock of an earlier release has no notes of exact pins, and needs none to agree.
    has_same_notes = renewed.exact == lock.exact or (workspace.locked and not lock.exact)
    if renewed.entries == lock.entries and has_same_notes and lock.path.exists():
        reporter.say(f"{lock.path} is up to date")
        return 0
    if workspace.locked:
        raise BootstrapError(f"{lock.path} is out of date", "Run again without --locked.")
    locking.check_tags(workspace)
    renewed.save()
    reporter.say(f"Wrote {lock.path}")
    return 0
