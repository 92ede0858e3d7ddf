import argparse
import time
from collections.abc import Iterable

from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import (
    environment,
    execute,
    plan,
    shadows,
    store_users,
    unused_patches,
)
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    options.add_building(parser)


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter, recall_manifest=False)
    return bring_up_to_date(workspace, arguments, always_verify=False)


def bring_up_to_date(
    workspace: Workspace, arguments: argparse.Namespace, *, always_verify: bool
) -> int:
    reporter = workspace.reporter
    state = read_state(workspace.environment)
    if str(workspace.choices):
        is_kept = not (arguments.dry_run or arguments.only)
        reporter.say(f"Using {workspace.choices}{' (remembered until --reset)' * is_kept}")
    if arguments.dry_run:
        recipes = plan.make(workspace, only=arguments.only)
        _mention(workspace, unused_patches.find(workspace, recipes))
        execute.print_plan(workspace, recipes, state)
        return 0
    options.require_local(workspace)
    environment.check_usable(workspace)
    with workspace.store.in_use(reporter):
        recipes = plan.make(workspace, only=arguments.only, record_missing=True)
        _mention(workspace, unused_patches.find(workspace, recipes))
        store_users.record_plan(workspace, recipes, arguments.only)
        outcomes = execute.run(workspace, recipes, state)
        if arguments.only:
            reporter.say(f"Ready: {recipes[-1].result}")
            return 0
        start = time.monotonic()
        verify = not arguments.no_verify
        has_changed = environment.activate(workspace, recipes, verify=verify, always=always_verify)
    rows = [
        (recipe.name, recipe.version, outcome.action, f"{outcome.seconds:.1f} s")
        for recipe in recipes
        for outcome in [outcomes[recipe.name]]
    ]
    action = "updated" if has_changed else "up to date"
    rows.append(("python", workspace.host.python, action, f"{time.monotonic() - start:.1f} s"))
    reporter.close()
    reporter.table(("component", "version", "action", "time"), rows)
    _mention(workspace, (found.text for found in shadows.find(workspace, recipes)))
    reporter.say(f"Ready: {workspace.environment / 'bin/python'}")
    reporter.say(f"Logs: {reporter.log_path().parent}")
    return 0


def _mention(workspace: Workspace, notices: Iterable[str]) -> None:
    for notice in notices:
        workspace.reporter.notice(notice)
