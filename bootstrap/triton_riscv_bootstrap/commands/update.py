import argparse
import os
import shutil

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import plan
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.model.lockfile import Lock
from triton_riscv_bootstrap.model.manifest import Manifest
from triton_riscv_bootstrap.pins import locking, patch_trial
from triton_riscv_bootstrap.pins.moves import COMMIT, Draft
from triton_riscv_bootstrap.pins.releases import Releases
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("component", metavar="COMPONENT")
    add("--to", type=_version, metavar="VERSION", help="default: the newest for this host")
    add("--commit", type=_commit, help="that version's commit, in place of asking its repository")
    add("--no-patch-trial", action="store_true", help="move it even if a patch no longer applies")
    add("--dry-run", action="store_true", help="do all but write the manifest and the lock")
    options.add_selection(parser)


def _version(text: str) -> str:
    if not manifest.VERSION.fullmatch(text.replace("/", "-")):  # a branch can have slashes
        raise argparse.ArgumentTypeError(f"{text!r} is not a version")
    return text


def _commit(text: str) -> str:
    if not COMMIT.fullmatch(text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a full commit of 40 hex digits")
    return text.lower()


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter, recall_manifest=False)
    name = arguments.component
    _check_movable(workspace, name)
    draft = Draft(workspace)
    with store.in_use(reporter):
        try:
            draft.move(name, arguments.to or _newest(workspace, name), arguments.commit)
            lock = draft.workspace.lock = locking.renewed(draft.workspace)
            for moved in [] if arguments.no_patch_trial or lock == workspace.lock else draft.moved:
                patch_trial.try_patches(draft.workspace, moved)
        except BootstrapError as error:
            error.hint = f"Nothing was changed. {error.hint}"
            raise
        if not draft.changes and lock == workspace.lock:
            reporter.say(f"{name} is at {workspace.manifest.components[name].version} already")
            return 0
        _show(draft, workspace.lock)
        if arguments.dry_run:
            reporter.say("Nothing was written, as --dry-run is given.")
            return 0
        with store.lock("lockfile", reporter):
            _save_both(workspace.manifest, draft.workspace.manifest, lock)
    reporter.say(f"Wrote {workspace.manifest.path} and {lock.path.name}. Now run `bootstrap`.")
    return 0


def _check_movable(workspace: Workspace, name: str) -> None:
    plan.check_name(workspace, name)
    if workspace.manifest.path == project.MANIFEST and not project.IS_CHECKOUT:
        raise BootstrapError(
            "the manifest is part of the installed package",
            f"Copy {project.MANIFEST}, and give the copy as --manifest.",
        )
    if workspace.locked:
        raise BootstrapError("an update changes the lock", "Run again without --locked.")
    if follows := workspace.manifest.components[name].follows:
        raise BootstrapError(
            f"{name} follows {follows.component}", f"Run `triton-riscv update {follows.component}`."
        )


def _newest(workspace: Workspace, name: str) -> str:
    newest = Releases(workspace).newest(workspace.manifest.components[name])
    if newest is None:
        raise BootstrapError(f"no pin of {name} has a list of releases", "Give --to VERSION.")
    if newest.usable != newest.released:
        workspace.reporter.notice(f"{name}: {newest.released} has no files for {workspace.host}")
    return newest.usable


def _show(draft: Draft, earlier: Lock) -> None:
    workspace = draft.workspace
    rows = [(change.component, change.key, change.old, change.new) for change in draft.changes]
    before, after = (_locked_versions(each) for each in (earlier, workspace.lock))
    for component, package in sorted(before.keys() | after.keys()):
        old, new = (
            ", ".join(sorted(each.get((component, package), ()))) for each in (before, after)
        )
        if old != new:
            rows.append((component, f"locked {package}", old or "none", new or "none"))
    workspace.reporter.table(("component", "what", "old", "new"), rows)


def _locked_versions(lock: Lock) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for name, entry in lock.entries.items():
        for file in entry.files:
            found.setdefault((name.partition("/")[0], file.name), set()).add(file.version or "yes")
    return found


def _save_both(before: Manifest, after: Manifest, lock: Lock) -> None:
    path = before.path.resolve()  # a link to the manifest stays one
    if path.read_bytes() != before.document.content:
        raise BootstrapError(
            f"{before.path} was edited meanwhile", "Nothing was changed. Run the command again."
        )
    staged = path.with_name(f".{path.name}.{os.getpid()}.updated")
    old_lock = lock.path.read_bytes() if lock.path.exists() else None
    try:
        staged.write_bytes(after.document.content)
        shutil.copymode(path, staged)
        lock.save()
        staged.replace(path)
    except BaseException:
        if path.read_bytes() == before.document.content:
            _restore(lock, old_lock)
        raise
    finally:
        staged.unlink(missing_ok=True)


def _restore(lock: Lock, content: bytes | None) -> None:
    if content is None:
        lock.path.unlink(missing_ok=True)
    elif lock.path.read_bytes() != content:
        files.write_atomically(lock.path, os.fsdecode(content))
