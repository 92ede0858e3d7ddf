import argparse
import json
import sys

from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import environment, plan, shadows, status, unused_patches
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument("--json", action="store_true", help="print one object, by component")


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    options.require_local(workspace)
    state = read_state(workspace.environment)
    recipes = plan.make(workspace)
    hidden = (found.text for found in shadows.find(workspace, recipes))
    for notice in (*unused_patches.find(workspace, recipes), *hidden):
        print(f"notice: {notice}", file=sys.stderr)
    report = {}
    for recipe in recipes:
        found = status.assess(recipe, state)
        if not found.needs_work and (damaged := status.damaged_downloads(recipe)):
            found = status.Status("repair", f"damaged download: {status.listing(damaged)}")
        report[recipe.name] = {
            "version": recipe.version,
            "source": recipe.kind,
            "action": found.action,
            "reason": found.reason,
            "path": str(recipe.result),
            "inputs": recipe.key_inputs,
        }
    if arguments.json:
        print(json.dumps(report, indent=2))
        return 0
    for name, entry in report.items():
        print(f"{name}: {entry['reason']}{' (in the store)' if entry['action'] == 'reuse' else ''}")
    if all(entry["action"] == "none" for entry in report.values()) and (
        outdated := environment.outdated(workspace, recipes)
    ):
        print(f"{workspace.environment}: to be written again: {status.listing(outdated)}")
    return 0
