import argparse

from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import plan
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch.resolve import Resolver
from triton_riscv_bootstrap.model import lockfile, wheels
from triton_riscv_bootstrap.model.host import ARCHITECTURES
from triton_riscv_bootstrap.model.lockfile import Entry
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
    requests = lockfile.requests_of(manifest)
    kept = {
        name: entry
        for name, entry in lock.entries.items()
        if requests.get(name) == entry.request
        and name.partition("/")[0] not in upgraded
        and not entry.lacking()
        and (entry.files or not name.endswith(f"/{workspace.host.arch}"))
    }
    entries = dict(kept)
    with store.in_use(reporter):
        resolver = Resolver(workspace.downloader)
        for name, component in manifest.components.items():
            for kind in component.pins:
                names = {arch: f"{name}/{kind}/{arch}" for arch in ARCHITECTURES}
                is_new = not kept.keys() & names.values()
                for arch, entry_name in names.items():
                    is_ours = arch == workspace.host.arch
                    earlier = lock.entries.get(entry_name)
                    is_gutted = earlier is not None and bool(earlier.lacking())
                    is_due = is_ours or is_gutted or (is_new and kind in component.choices(arch))
                    if entry_name not in requests or entry_name in kept or not is_due:
                        continue
                    waits = lockfile.waits_for_first_use(manifest, entry_name, requests[entry_name])
                    if waits and workspace.choices.sources.get(name) != kind:
                        continue
                    if entry := _look_up(workspace, resolver, entry_name):
                        entries[entry_name] = entry
    if entries == lock.entries and lock.path.exists():
        reporter.say(f"{lock.path} is up to date")
        return 0
    if workspace.locked:
        raise BootstrapError(f"{lock.path} is out of date", "Run again without --locked.")
    lock.entries = entries
    lock.save()
    reporter.say(f"Wrote {lock.path}")
    return 0


def _look_up(workspace: Workspace, resolver: Resolver, entry_name: str) -> Entry | None:
    """A failure for another host is no error: that host records its files on first use."""
    host, reporter = workspace.host, workspace.reporter
    name, kind, arch = entry_name.split("/")
    component = workspace.manifest.components[name]
    pin = getattr(component, kind).on(arch)
    reporter.say(f"{name}: looking up {kind} for {arch}")
    try:
        entry = resolver.entry(lockfile.request_of(workspace.manifest, pin), pin, arch)
        if arch == host.arch and host.is_local and component.choices(arch)[:1] == [kind]:
            for package in wheels.select(entry, host)[1]:
                resolver.add_wheel(entry, package, pin, host)
    except BootstrapError as error:
        if arch == host.arch:
            raise BootstrapError(f"{name}: {error.cause}", error.hint) from error
        reporter.log(error.cause)
        reporter.notice(f"{name}: nothing is locked for {arch}; the log says why")
        return None
    if arch == host.arch and not entry.files:
        reporter.notice(f"{name}: no index has its {kind} files; they are looked up on first use")
    return entry
