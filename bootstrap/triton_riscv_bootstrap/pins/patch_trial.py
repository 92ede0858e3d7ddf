"""Tries a component's patches on a version that is not installed. No tree is changed."""

from pathlib import Path

from triton_riscv_bootstrap import patching
from triton_riscv_bootstrap.building import patches, trees
from triton_riscv_bootstrap.building.component import SITE
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import execute, plan
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching import State, Tree

_VERDICTS = {State.PENDING: "applies", State.APPLIED: "is there already"}


def source_tree(workspace: Workspace, name: str) -> Path:
    """It stays in the store, for the build that follows."""
    recipe = plan.alone(workspace, name, "source")
    with execute.working_on(recipe) as steps:
        for file in recipe.files:
            workspace.downloader.fetch(file, recipe.pin)
        return trees.fetch(steps)


def try_patches(workspace: Workspace, name: str) -> None:
    """On each of this host's sources that takes them. A conflict is an error."""
    for kind, pin in workspace.manifest.components[name].pins.items():
        if kind == "system" or pin.on(workspace.host.arch).unavailable:
            continue
        recipe = plan.alone(workspace, name, kind)
        if not patches.applied_series(recipe):
            continue
        if recipe.unlocked:
            workspace.reporter.notice(f"{name}: no {kind} file is locked to try the patches on")
        elif kind == "source":
            _try_on(Tree(source_tree(workspace, name)), recipe)
        else:
            with execute.working_on(recipe) as steps:
                for file in recipe.files:
                    workspace.downloader.fetch(file, recipe.pin)
                    if file.filename.endswith(".whl"):
                        steps.unpack(file, steps.scratch / SITE)
                if tree := patches.installed_tree(recipe, steps.scratch):
                    _try_on(tree, recipe)
                else:
                    raise recipe.failed_check(f"no wheel of it has {recipe.package_in_source}")


def _try_on(tree: Tree, recipe: Recipe) -> None:
    report = patching.status(tree, patches.series_of(recipe))
    if report.problem:
        raise BootstrapError(
            report.problem.cause.replace(str(tree.root), f"{recipe.version} ({recipe.kind})"),
            f"Mend the patch in {patches.folder_of(recipe)}, or take it out. Or give "
            "--no-patch-trial, and mend it after the update.",
        )
    for patch, state in report.states.items():
        if state in _VERDICTS:
            line = f"{recipe.name} ({recipe.kind}): {patch} {_VERDICTS[state]}"
            recipe.workspace.reporter.say(line)
