import argparse
import time

from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import environment, execute, plan, status
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store, damaged_files

add_arguments = options.add_selection


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    options.require_local(workspace)
    with store.in_use(reporter):
        recipes = plan.make(workspace)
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
    return 0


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
