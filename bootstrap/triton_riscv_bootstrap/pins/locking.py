"""Makes the lock for a manifest, from what the earlier lock has and what must be looked up."""

from collections.abc import Collection
from dataclasses import replace

from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import gitsource
from triton_riscv_bootstrap.fetch.resolve import Resolver
from triton_riscv_bootstrap.model import exact_pins, lockfile, wheels
from triton_riscv_bootstrap.model.host import ARCHITECTURES
from triton_riscv_bootstrap.model.lockfile import Entry, Lock


def renewed(workspace: Workspace, upgraded: Collection[str] = ()) -> Lock:
    """Nothing is saved. The `upgraded` components are looked up though they have not changed."""
    manifest, lock = workspace.manifest, workspace.lock
    exact_pins.refuse_half_moved(manifest, lock.exact)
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
    return replace(lock, entries=entries, exact=exact_pins.records_of(manifest))


def check_tags(workspace: Workspace) -> None:
    """A commit that was typed into the manifest must be the one that its tag names."""
    for pinned in exact_pins.in_manifest(workspace.manifest):
        git = pinned.pin.git
        if not (git and git.tag) or workspace.lock.exact.get(pinned.name) == pinned.record:
            continue
        try:
            refs = gitsource.remote_refs(git.url, offline=workspace.offline)
        except BootstrapError as error:
            workspace.reporter.log(error.cause)
            workspace.reporter.notice(
                f"{pinned.component}: its commit was not checked against the tag {git.tag}, "
                "as the repository was not reached"
            )
            continue
        if (tagged := refs.tags.get(git.tag)) != git.commit:
            truth = f"is {tagged}" if tagged else "does not exist"
            raise workspace.manifest.error(
                pinned.location, f"the commit is {git.commit}, but the tag {git.tag} {truth}"
            )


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
