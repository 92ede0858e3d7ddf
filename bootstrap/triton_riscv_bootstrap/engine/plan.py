"""Chooses the components, their sources and their files, and gives each its key."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.building import trees
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import recipe_files
from triton_riscv_bootstrap.engine.keys import code_inputs
from triton_riscv_bootstrap.errors import OFFLINE_HINT, BootstrapError
from triton_riscv_bootstrap.model import lockfile, wheels
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.model.manifest import Component, Kind, Pin, did_you_mean


def make(
    workspace: Workspace, *, only: str | None = None, record_missing: bool = False
) -> list[Recipe]:
    """The selected components, each after those that it needs.

    Files that have no digest for this host are looked up and recorded if `record_missing`, and
    are otherwise listed in `Recipe.unlocked`.
    """
    manifest, choices = workspace.manifest, workspace.choices
    lockfile.check_agreement(workspace.lock, manifest)
    for name in [*choices.added, *choices.dropped, *choices.sources, *filter(None, [only])]:
        check_name(workspace, name)
    planned: dict[str, Recipe] = {}
    for name, component in manifest.components.items():
        asked = name in choices.added or name in choices.sources
        by_default = not component.optional and component.choices(workspace.host.arch)
        if name == only or (not only and (asked or by_default) and name not in choices.dropped):
            _add(workspace, name, planned)
    for recipe in planned.values():
        _select_files(recipe)
        if recipe.unlocked and workspace.locked:
            raise BootstrapError(
                f"{recipe.name}: the lock has no digest for {', '.join(recipe.unlocked)} "
                f"on {workspace.host}, and --locked is given",
                "Run once without --locked to record it, and commit the lock.",
            )
        if recipe.unlocked and record_missing:
            _record_missing(recipe)
        _make_key(recipe)
    return list(planned.values())


def alone(workspace: Workspace, name: str, kind: Kind) -> Recipe:
    """A pin with its files, to fetch and look at. It has no needs and no key, so builds nothing."""
    component = workspace.manifest.components[name]
    pin = component.pins[kind].on(workspace.host.arch)
    recipe_class = _recipe_class(workspace, name, kind, pin)
    recipe = recipe_class(workspace, name, pin.version or component.version, kind, pin, {})
    _select_files(recipe)
    return recipe


def check_name(workspace: Workspace, name: str) -> None:
    known = list(workspace.manifest.components)
    if name not in known:
        raise BootstrapError(
            f"{workspace.manifest.path} has no component {name!r}{did_you_mean(name, known)}",
            f"Its components are {', '.join(known)}.",
        )


def _add(workspace: Workspace, name: str, planned: dict[str, Recipe]) -> Recipe:
    if name in planned:
        return planned[name]
    component = workspace.manifest.components[name]
    own_tree, own_kind = _own_tree(workspace, name, component)
    kind = own_kind or _choose_kind(workspace, name, component)
    pin = component.pins[kind].on(workspace.host.arch)
    needs: dict[str, Any] = {}
    for need in [*component.needs, *pin.needs]:
        if need in workspace.choices.dropped:
            raise BootstrapError(
                f"{name} needs {need}, which --without leaves out",
                f"Add --without {name}, or give --with {need}.",
            )
        needs[need] = _add(workspace, need, planned)
    recipe_class = _recipe_class(workspace, name, kind, pin)
    version = pin.version or component.version
    planned[name] = recipe_class(workspace, name, version, kind, pin, needs, own_tree)
    return planned[name]


def _own_tree(
    workspace: Workspace, name: str, component: Component
) -> tuple[Path | None, Kind | None]:
    for variable, kind in component.own_tree.items():
        value = os.environ.get(variable)
        if not value or workspace.choices.sources.get(name, kind) != kind:
            continue
        tree = Path(value).expanduser().resolve()
        if str(project.SHARE) in value or tree.is_relative_to(workspace.store.root):
            continue  # our own, from `triton-riscv env`
        if not tree.is_dir():
            raise BootstrapError(
                f"{variable} is {value}, which is not a folder", f"Correct or unset {variable}."
            )
        return tree, kind
    return None, None


def _choose_kind(workspace: Workspace, name: str, component: Component) -> Kind:
    host = workspace.host
    asked = workspace.choices.sources.get(name)
    if asked and asked not in component.pins:
        raise BootstrapError(
            f"the manifest has no `{asked}` section for {name}",
            f"Choose {' or '.join(component.pins)}.",
        )
    limits, ending = [], "."
    for kind in [asked] if asked else component.choices(host.arch):
        pin = component.pins[kind].on(host.arch)
        if pin.unavailable:
            limits.append(f"; {kind}: {pin.unavailable}")
        elif host.python in SpecifierSet(pin.python):
            return kind
        else:
            limits.append(f"; {kind} needs Python {pin.python}")
            ending = ", or choose another --python."
    raise BootstrapError(
        f"{name} is not available for {host}{''.join(limits)}",
        f"Give --source {name}=KIND ({', '.join(component.pins)}) or --without {name}{ending}",
    )


def _recipe_path(workspace: Workspace, name: str, pin: Pin) -> Path:
    folder = pin.recipe or workspace.manifest.components[name].recipe or name
    return workspace.find(f"recipes/{folder}/recipe.py")


def _recipe_class(workspace: Workspace, name: str, kind: Kind, pin: Pin) -> type[Recipe]:
    path = _recipe_path(workspace, name, pin)
    if not path.is_file():
        cause = f"{name} has no recipe: there is no recipes/{path.parent.name}/recipe.py"
    elif found := recipe_files.load(path, kind):
        return found
    else:
        cause = f"{path} has no recipe class {kind.capitalize()}"
    raise workspace.manifest.error(("components", name, "recipe"), cause)


def _entry_name(recipe: Recipe) -> str:
    return f"{recipe.name}/{recipe.kind}/{recipe.workspace.host.arch}"


def _effective_pin(recipe: Recipe) -> Pin:
    """The user's own tree stands in for the pinned one."""
    unpinned = {"archive": None, "debian_source": None}
    return recipe.pin.model_copy(update=unpinned) if recipe.own_tree else recipe.pin


def _select_files(recipe: Recipe) -> None:
    workspace, pin = recipe.workspace, _effective_pin(recipe)
    recipe.files, recipe.unlocked = [], []
    if request := lockfile.request_of(workspace.manifest, pin):
        if entry := workspace.lock.entries.get(_entry_name(recipe)):
            recipe.files, lacking = wheels.select(entry, workspace.host)
            recipe.unlocked = [f"{package.name}{package.specifier}" for package in lacking]
        else:
            recipe.unlocked = [
                lockfile.archive_filename(pin.archive)
                if key == "archive" and pin.archive
                else f"its {key} files"
                for key in request
                if key != "suite"
            ]
    if pin.archive and pin.archive.sha256:
        name = lockfile.archive_filename(pin.archive)
        recipe.files.append(
            LockedFile("archive", recipe.name, recipe.version, name, None, pin.archive.sha256)
        )


def _record_missing(recipe: Recipe) -> None:
    from triton_riscv_bootstrap.fetch.resolve import Resolver

    workspace = recipe.workspace
    host, name = workspace.host, _entry_name(recipe)
    what = f"{recipe.name}: the lock has no digest for {', '.join(recipe.unlocked)} on {host}"
    request = lockfile.request_of(workspace.manifest, recipe.pin)
    entry = workspace.lock.entries.get(name)
    if workspace.bundle:
        entry = workspace.bundle.completed_entry(entry, name, request, host)
    if workspace.offline and not entry:
        raise BootstrapError(f"{what}, and --offline is given", OFFLINE_HINT)
    workspace.reporter.notice(f"{what}; recording it in {workspace.lock.path}")
    resolver = Resolver(workspace.downloader)
    entry = entry or resolver.entry(request, recipe.pin, host.arch)
    for package in wheels.select(entry, host)[1]:
        resolver.add_wheel(entry, package, recipe.pin, host)
    with workspace.store.lock("lockfile", workspace.reporter):
        workspace.lock = lockfile.load(workspace.manifest, workspace.store)  # it may have grown
        workspace.lock.entries[name] = entry
        workspace.lock.save()
    _select_files(recipe)


def _make_key(recipe: Recipe) -> None:
    host = recipe.workspace.host
    tree = trees.inputs(recipe)
    has_patches = any(label.startswith("patch ") for label in tree)
    path = _recipe_path(recipe.workspace, recipe.name, recipe.pin)
    code = code_inputs.of(recipe, path, has_patches=has_patches)
    inputs = dict(_pinned_inputs(recipe, code)) | tree
    if host.is_local and not recipe.missing_prerequisites():
        inputs |= recipe.inputs()
    recipe.key_inputs = inputs
    # A module's name is for people, so that renaming one changes no key.
    keyed = {v if label.startswith(code_inputs.LABEL) else label: v for label, v in inputs.items()}
    recipe.key = files.digest_of([recipe.name, keyed])


def _pinned_inputs(recipe: Recipe, code: dict[str, str]) -> Iterator[tuple[str, str]]:
    host = recipe.workspace.host
    yield "version", recipe.version
    yield "source", recipe.kind
    yield "host", host.arch
    if recipe.uses_python:
        yield "Python", host.python
    yield from code.items()
    for file in recipe.files:
        yield f"download {file.name}", file.sha256
    for name, value in recipe.pin.options.items():
        if name not in ("verify", "imports", "programs"):  # these only look at the result
            yield f"option {name}", str(value)
    for name, need in recipe.needs.items():
        yield f"needs {name}", need.key
