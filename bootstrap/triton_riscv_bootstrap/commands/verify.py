import argparse
import time

from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import environment, execute, plan, reproduce, status
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store, damaged_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument(
        "--rebuild",
        nargs="*",
        metavar="COMPONENT",
        help="also make these (default: all) again in a second store, and compare every byte",
    )
    options.add_jobs(parser)


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    options.require_local(workspace)
    with store.in_use(reporter):
        recipes = plan.make(workspace)
        rebuilt = _to_rebuild(workspace, recipes, arguments.rebuild)
        problems: dict[str, str] = {}
        rows = []
        for recipe in recipes:
            start = time.monotonic()
            if problem := _find_problem(recipe):
                problems[recipe.name] = problem
            elif not any(other.name in problems for other in recipe.closure()):
                with execute.working_on(recipe) as steps:
                    recipe.verify(steps)
            verdict = "FAILED" if problem else "verified"
            rows.append((recipe.name, recipe.version, verdict, f"{time.monotonic() - start:.1f} s"))
        if not problems and (outdated := environment.outdated(workspace, recipes)):
            problems[str(workspace.environment)] = (
                f"damaged or outdated: {status.listing(outdated)}"
            )
        if not problems:
            environment.check(recipes, workspace.environment)
    reporter.close()
    reporter.table(("component", "version", "result", "time"), rows)
    if problems:
        details = "".join(f"\n  {name}: {problem}" for name, problem in problems.items())
        raise BootstrapError(
            f"the toolchain is not as the manifest describes it:{details}",
            "Run `triton-riscv bootstrap`, which repairs it.",
        )
    if rebuilt:
        _rebuild(workspace, rebuilt)
    return 0


def _to_rebuild(
    workspace: Workspace, recipes: list[Recipe], names: list[str] | None
) -> list[Recipe]:
    if names is None:
        return []
    for name in names:
        plan.check_name(workspace, name)
        if name not in (recipe.name for recipe in recipes):
            raise BootstrapError(f"{name} is not installed", f"Run `bootstrap --with {name}`.")
    chosen = []
    for recipe in (recipe for recipe in recipes if recipe.name in names or not names):
        if not (reason := reproduce.why_not_comparable(recipe)):
            chosen.append(recipe)
        elif names:
            raise BootstrapError(f"{recipe.name} cannot be compared: {reason}", "Name others.")
        else:
            workspace.reporter.notice(f"{recipe.name} is not compared: {reason}")
    return chosen


def _rebuild(workspace: Workspace, recipes: list[Recipe]) -> None:
    reporter = workspace.reporter
    with workspace.store.in_use(reporter):
        differences = reproduce.rebuild(workspace, recipes)
    reporter.close()
    rows = [(r.name, "DIFFERS" if r.name in differences else "identical") for r in recipes]
    reporter.table(("component", "rebuilt"), rows)
    if differences:
        details = "".join(f"\n  {name}: {each}" for name, each in differences.items())
        raise BootstrapError(
            f"a second build gives other bytes:{details}",
            "Compare the two folders, as with diffoscope. The usual causes are a time and a path.",
        )


def _find_problem(recipe: Recipe) -> str:
    problems = []
    if downloads := status.damaged_downloads(recipe, thorough=True):
        problems.append(f"damaged download: {status.listing(downloads)}")
    found = status.assess(recipe, read_state(recipe.workspace.environment))
    if recipe.result.exists() and (damaged := damaged_files(recipe.result, thorough=True)):
        problems.append(f"damaged in {recipe.result}: {status.listing(damaged)}")
    elif found.action != "none":
        problems.append(found.reason)
    return "; ".join(problems)
