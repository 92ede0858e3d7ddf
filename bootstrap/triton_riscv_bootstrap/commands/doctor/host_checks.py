"""The checks of `triton-riscv doctor`. Each finding that is not good says what to do."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from rich.filesize import decimal

from triton_riscv_bootstrap.building import patches
from triton_riscv_bootstrap.building.jobs import COMPILE_JOB_BYTES, Jobs, Machine
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import (
    binary_cache,
    carried,
    environment,
    plan,
    shadows,
    status,
    unused_patches,
)
from triton_riscv_bootstrap.errors import BootstrapError, from_os_error
from triton_riscv_bootstrap.fetch import addresses
from triton_riscv_bootstrap.fetch.network import Network, Unavailable
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.store import Store

_OLDEST_GLIBC = 28
_GROWTH = 5  # a download, with what it unpacks to, over the download alone
_SETTINGS = """
from triton_riscv.errors import SettingError
from triton_riscv.settings import current_settings
try:
    current_settings()
except SettingError as error:
    print(error)
"""


@dataclass(frozen=True)
class Finding:
    topic: str
    verdict: Literal["ok", "warning", "problem"]
    text: str
    advice: str = ""


Findings = Iterator[Finding]


def examine(store: Store, open_workspace: Callable[[], Workspace]) -> list[Finding]:
    """Goes on after a problem, so that one run names them all."""
    found = _guarded("machine", _machine()) + _guarded("store", _store(store))
    found += _guarded("settings", _settings())
    try:
        workspace = open_workspace()
        recipes = plan.make(workspace)
    except BootstrapError as error:
        failure = Finding("manifest", "problem", error.cause, error.hint)
        return found + ([] if any(each.text == error.cause for each in found) else [failure])
    for topic, check in (
        ("manifest", _manifest),
        ("patches", _patches),
        ("git", _git),
        ("prerequisites", _prerequisites),
        ("disk", _disk),
        ("network", _registries),
        ("binary cache", _binary_caches),
        ("environment", _environment),
        ("packages", _packages),
    ):
        found += _guarded(topic, check(workspace, recipes))
    return found


def _guarded(topic: str, findings: Findings) -> list[Finding]:
    found = []
    try:
        for finding in findings:
            found.append(finding)
    except (BootstrapError, OSError) as caught:
        error = from_os_error(caught) if isinstance(caught, OSError) else caught
        found.append(Finding(topic, "problem", error.cause, error.hint))
    return found


def _machine() -> Findings:
    library, version = platform.libc_ver()
    text = f"{platform.system()} on {platform.machine()}, {library} {version}"
    if library == "glibc" and int(version.split(".")[1]) >= _OLDEST_GLIBC:
        yield Finding("machine", "ok", f"{text}, Python {platform.python_version()}")
    else:
        advice = f"Use a distribution or a container with glibc 2.{_OLDEST_GLIBC} or later."
        yield Finding("machine", "problem", text, advice)
    machine = Machine.detect()
    text = f"{machine.cores} cores and {decimal(machine.memory)}"
    if machine.memory < COMPILE_JOB_BYTES:
        advice = "Add swap, or build elsewhere and use --binary-cache."
        yield Finding("memory", "warning", f"{text}: a compiler may run out of memory", advice)
    else:
        yield Finding("memory", "ok", f"{text}: {Jobs.fitting(machine).compile} compile jobs")


def _nearest(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.exists(folder))


def _obstacle(path: Path) -> str:
    """Why programs could not be written to that folder and run from it."""
    nearest = _nearest(path)
    if not nearest.is_dir():
        return f"{nearest} is not a folder"
    if not os.access(nearest, os.W_OK | os.X_OK):
        return f"{nearest} is not writable"
    return f"{nearest} is mounted noexec" if os.statvfs(nearest).f_flag & os.ST_NOEXEC else ""


def _store(store: Store) -> Findings:
    if obstacle := _obstacle(store.root):
        yield Finding("store", "problem", obstacle, "Set TRITON_RISCV_STORE to another folder.")
    else:
        store.check_format()
        yield Finding("store", "ok", str(store.root))
    home = Path(os.environ.get("TRITON_HOME") or os.path.expanduser("~"))
    kernels = Path(os.environ.get("TRITON_CACHE_DIR") or home / ".triton/cache").absolute()
    if obstacle := _obstacle(kernels):
        advice = "Set TRITON_CACHE_DIR to another folder."
        yield Finding("kernel cache", "warning", obstacle, advice)


def _settings() -> Findings:
    faults = []
    if any(name.startswith("TRITON_RISCV_") for name in os.environ):
        # In another process, as importing the backend imports Triton, which may be what is broken.
        command = [sys.executable, "-I", "-c", _SETTINGS]
        if refusal := subprocess.run(command, capture_output=True, text=True).stdout.strip():
            faults.append(Finding("settings", "problem", refusal, "Correct or unset it."))
    for name in ("TRITON_RISCV_QEMU", "TRITON_RISCV_TOOLS", "TRITON_RISCV_SYSROOT"):
        if (value := os.environ.get(name)) and not (os.path.exists(value) or shutil.which(value)):
            text = f"{name} is {value}, which does not exist"
            faults.append(Finding("settings", "problem", text, "Correct or unset it."))
    if os.environ.get("TRITON_INTERPRET") == "1":
        text = "TRITON_INTERPRET is 1, so Triton compiles no kernel"
        faults.append(Finding("settings", "warning", text, "Unset it."))
    yield from faults or [Finding("settings", "ok", "the variables are valid")]


def _manifest(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    text = f"{workspace.manifest.path} agrees with its lock; planned for {workspace.host}"
    yield Finding("manifest", "ok", text)
    for recipe in recipes:
        if recipe.unlocked:
            text = f"{recipe.name}: the lock has no digest for {', '.join(recipe.unlocked)} here"
            advice = f"Bootstrap looks it up and records it; or give --without {recipe.name}."
            yield Finding("manifest", "warning", text, advice)


def _patches(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    for text in unused_patches.find(workspace, recipes):
        yield Finding("patches", "warning", text, "Move or rename it; see docs/patches.md.")


@cache  # it looks at every installed file, and two checks ask
def _needs_work(recipe: Recipe) -> bool:
    return status.assess(recipe, {}).needs_work


def _pending(recipes: list[Recipe]) -> list[Recipe]:
    return list(filter(_needs_work, recipes))


def _to_download(recipes: list[Recipe]) -> list[LockedFile]:
    return [
        file
        for recipe in _pending(recipes)
        for file in recipe.files
        if not recipe.workspace.store.download(file.sha256, file.filename).exists()
    ]


def _git(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    if git := shutil.which("git"):
        yield Finding("git", "ok", git)
        return
    to_make = [recipe for recipe in _pending(recipes) if not carried.is_in_bundle(recipe)]
    if names := [r.name for r in to_make if r.pin.git or patches.applied_series(r)]:
        text = f"git is not on PATH, and is needed to fetch or patch {', '.join(names)}"
        yield Finding("git", "problem", text, "Install it. On Debian: apt install git")
    else:
        yield Finding("git", "ok", "not on PATH, but nothing is left to fetch or patch with it")


def _prerequisites(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    missing = [(r, item) for r in recipes for item in r.missing_prerequisites()]
    for recipe, item in missing:
        how = f" On Debian: apt install {item.package}" if item.package else ""
        text = f"{recipe.name} needs {item.what}"
        yield Finding("prerequisites", "problem", text, f"Install it.{how}")
    if not missing:
        yield Finding("prerequisites", "ok", "the system has all that the components need")


def _disk(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    free = shutil.disk_usage(_nearest(workspace.store.root)).free
    needed = _GROWTH * sum(file.size or 0 for recipe in _pending(recipes) for file in recipe.files)
    text = f"{decimal(free)} free" + (f", about {decimal(needed)} needed" if needed else "")
    if free > needed:
        yield Finding("disk", "ok", text)
    else:
        advice = "Run `triton-riscv gc`, or set TRITON_RISCV_STORE to a larger disk."
        yield Finding("disk", "problem", text, advice)


def _places(file: LockedFile) -> list[str]:
    """At the host's own mirrors. The addresses that the manifest names are not tried."""
    if file.registry == "pypi":
        return [f"{index}/{file.name}/" for index in addresses.python_indexes()]
    bases = addresses.conda_channels() if file.registry == "conda" else addresses.debian_mirrors()
    return [f"{base}/{quote(file.path, safe='/+~')}" for base in bases]


def _silence(network: Network, address: str) -> str:
    """Why there is no sign of life there. A file that is absent is still an answer."""
    if path := addresses.local_path(address):
        return "" if path.exists() else f"{path} does not exist"
    try:
        with network.open(address, {"Range": "bytes=0-0"}):
            return ""
    except Unavailable as failure:
        return "" if str(failure).startswith("HTTP 404") else f"{address}: {failure}"


def _registries(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    if workspace.offline or not (wanted := _to_download(recipes)):
        why = "--offline is given" if workspace.offline else "nothing is left to download"
        yield Finding("network", "ok", f"not tried, as {why}")
        return
    network, folders = workspace.downloader.network, addresses.find_links_folders()
    samples = {
        file.registry: file
        for file in wanted
        if file.registry != "archive" and not any((f / file.filename).exists() for f in folders)
    }
    for registry, file in samples.items():
        failures = [_silence(network, address) for address in _places(file)]
        advice = (
            f"Check the network, name a mirror in {addresses.mirror_variable(registry)}, "
            "or bootstrap --from a bundle."
        )
        if not all(failures):
            yield Finding("network", "ok", f"the {registry} registry answers")
        elif failures:
            yield Finding("network", "problem", f"{registry}: {'; '.join(failures)}", advice)
        else:
            text = f"no {registry} mirror is configured; only the manifest's addresses are left"
            yield Finding("network", "warning", text, advice)


def _binary_caches(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    for location in binary_cache.BinaryCache(workspace).locations:
        if folder := addresses.local_path(location):
            obstacle = _obstacle(folder) if not folder.is_dir() else ""
        else:
            obstacle = _silence(workspace.downloader.network, f"{location}/absent.json")
        if obstacle and "HTTP 403" not in obstacle:
            advice = f"Correct {binary_cache.VARIABLE}; until then, bootstrap builds instead."
            yield Finding("binary cache", "warning", obstacle, advice)
        else:
            yield Finding("binary cache", "ok", location)


def _environment(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    root, again = workspace.environment, "Run `triton-riscv bootstrap`."
    if obstacle := _obstacle(root):
        yield Finding("environment", "problem", obstacle, "Name another folder in TRITON_VENV.")
        return
    environment.check_usable(workspace)
    state = read_state(root)
    if not state:
        yield Finding("environment", "warning", f"{root} has no toolchain yet", again)
        return
    if state["path"] != str(root):
        yield Finding("environment", "warning", f"{root} has moved from {state['path']}", again)
    stale = [(r, found) for r in recipes if (found := status.assess(r, state)).action != "none"]
    for recipe, found in stale:
        was = Path(state["components"].get(recipe.name, {}).get("result", root))
        is_broken = found.action == "repair" or not was.exists()
        text = f"{recipe.name}: {found.reason}"
        yield Finding("environment", "problem" if is_broken else "warning", text, again)
    if stale or state["path"] != str(root):
        return
    if outdated := environment.outdated(workspace, recipes):
        text = f"damaged or outdated in {root}: {status.listing(outdated)}"
        yield Finding("environment", "problem", text, again)
    else:
        yield Finding("environment", "ok", f"{root} is up to date")


def _packages(workspace: Workspace, recipes: list[Recipe]) -> Findings:
    for found in shadows.find(workspace, recipes):
        yield Finding(
            "packages", "problem" if found.is_fault else "warning", found.text, found.advice
        )
