import argparse
from pathlib import Path

from triton_riscv_bootstrap import patching
from triton_riscv_bootstrap.building import patches, trees
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import bootstrap, options
from triton_riscv_bootstrap.engine import execute, plan, status, unused_patches
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.patching import State, Tree
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=("apply", "status", "export"))
    add("components", nargs="*", metavar="COMPONENT", help="default: all that have a series")
    add("--tree", type=Path, metavar="DIR", help="this source tree or installed package instead")
    add("--name", help="export all edits as a new patch of this name")
    options.add_selection(parser)


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    options.require_local(workspace)
    if arguments.name and arguments.action != "export":
        raise BootstrapError("--name is for `patch export`", "Leave it out.")
    recipes = _chosen(workspace, arguments.components)
    if arguments.tree and len(recipes) != 1:
        raise BootstrapError("--tree needs exactly one component", "Name it after the action.")
    for notice in unused_patches.find(workspace, recipes):
        reporter.notice(notice)
    if not recipes:
        reporter.say("No component has patches.")
    problems = []
    for recipe in recipes:
        if arguments.action == "status":
            problems.append(_status(recipe, arguments.tree))
        elif patches.is_package(recipe) and not arguments.tree:
            _change_package(recipe, arguments)
        else:
            _change_source(recipe, arguments)
    if problem := next(filter(None, problems), None):
        raise problem
    return 0


def _chosen(workspace: Workspace, names: list[str]) -> list[Recipe]:
    if names:
        return [plan.make(workspace, only=name)[-1] for name in names]
    return [
        recipe
        for recipe in plan.make(workspace)
        if (recipe.own_tree or recipe.kind != "system")
        and (patches.series_of(recipe) or ((tree := _tree(recipe, None)) and tree.is_managed))
    ]


def _in_use(recipe: Recipe) -> Path:
    """The result that the environment has, which an edit of the series does not change."""
    components = read_state(recipe.workspace.environment).get("components", {})
    return Path(components.get(recipe.name, {}).get("result", recipe.result))


def _tree(recipe: Recipe, named: Path | None) -> Tree | None:
    """What there is to patch, without fetching anything."""
    if named:
        is_package = recipe.package_in_source and (named / "__init__.py").exists()
        return Tree(named, f"{recipe.package_in_source}/" if is_package else "")
    if patches.is_package(recipe):
        return patches.installed_tree(recipe, _in_use(recipe))
    root = recipe.own_tree or trees.fetched_tree(recipe)
    return Tree(root) if root and root.is_dir() else None


def _say(recipe: Recipe, tree: Tree | None, lines: list[str]) -> None:
    reporter = recipe.workspace.reporter
    reporter.say(f"{recipe.name}: {tree.root if tree else 'not fetched yet'}", "bold")
    for line in lines or ["no patches"]:
        reporter.say(f"  {line}")


def _status(recipe: Recipe, named: Path | None) -> BootstrapError | None:
    series = patches.series_of(recipe)
    if tree := _tree(recipe, named):
        report = patching.status(tree, series)
        _say(recipe, tree, report.lines(acted=False))
        return report.problem
    _say(recipe, None, [f"{patch.name}: not applied" for patch in series])
    return None


def _export(recipe: Recipe, tree: Tree, name: str | None) -> bool:
    opted_in = recipe.list_option("patches")
    written = patching.export(tree, patches.folder_of(recipe), opted_in, name=name)
    _say(recipe, tree, written or ["no edits to export"])
    return bool(written)


def _change_source(recipe: Recipe, arguments: argparse.Namespace) -> None:
    workspace = recipe.workspace
    if not (arguments.tree or recipe.own_tree or trees.fetched_tree(recipe)):
        raise BootstrapError(
            f"{recipe.name} ({recipe.kind}) has no fetched source to patch",
            f"Give --source {recipe.name}=source, or a --tree.",
        )
    with workspace.store.in_use(workspace.reporter):
        if not (arguments.tree or recipe.own_tree):
            recipe = plan.make(workspace, only=recipe.name, record_missing=True)[-1]
        with execute.working_on(recipe) as steps:
            if not (arguments.tree or recipe.own_tree):
                for file in recipe.files:
                    workspace.downloader.fetch(file, recipe.pin)
                trees.fetch(steps)
            tree = _tree(recipe, arguments.tree)
            assert tree
            if arguments.action == "export":
                _export(recipe, tree, arguments.name)
            else:
                report = patching.apply(tree, patches.series_of(recipe))
                _say(recipe, tree, report.lines(acted=True))


def _change_package(recipe: Recipe, arguments: argparse.Namespace) -> None:
    """An installed package is a result that others may share, so a new series gets a new one."""
    tree = _tree(recipe, None)
    if tree is None:
        if arguments.action == "export":
            raise BootstrapError(f"{recipe.name} is not installed", "Run `nox -s bootstrap` first.")
        _install(recipe, arguments)
    elif arguments.action == "export":
        applied = tree.recorded()
        with execute.working_on(recipe):
            has_exported = _export(recipe, tree, arguments.name)
            patching.undo_edits(tree, applied)
        if has_exported:
            _install(recipe, arguments)
    else:
        report = patching.status(tree, patches.series_of(recipe))
        if report.problem:
            raise report.problem
        is_due = report.writes or {*report.states.values()} & {State.CHANGED, State.REMOVED}
        if is_due and report.edited:
            raise BootstrapError(
                f"the series has changed, and {status.listing(report.edited)} has unsaved edits",
                "Nothing was changed. `triton-riscv patch export` saves them and applies it all.",
            )
        is_built_anew = is_due and status.assess(recipe, {}).needs_work  # which reports itself
        if is_due:
            _install(recipe, arguments)
        if not is_built_anew:
            _say(recipe, _tree(recipe, None), report.lines(acted=True))


def _install(recipe: Recipe, arguments: argparse.Namespace) -> None:
    only = None if read_state(recipe.workspace.environment) else recipe.name
    settings = {**vars(arguments), "dry_run": False, "no_verify": False, "only": only}
    bootstrap.bring_up_to_date(
        recipe.workspace, argparse.Namespace(**settings), always_verify=False
    )
