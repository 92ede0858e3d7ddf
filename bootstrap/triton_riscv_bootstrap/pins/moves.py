"""The edits of the manifest that give a component another version, with all that goes with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import gitsource
from triton_riscv_bootstrap.fetch.resolve import Resolver
from triton_riscv_bootstrap.model import exact_pins, manifest
from triton_riscv_bootstrap.model.exact_pins import ExactPin
from triton_riscv_bootstrap.model.manifest import Follows, Git
from triton_riscv_bootstrap.model.yaml_reader import Location
from triton_riscv_bootstrap.pins import patch_trial, releases

COMMIT = re.compile("[0-9a-f]{40}")


@dataclass(frozen=True)
class Change:
    location: Location
    old: str
    new: str

    @property
    def component(self) -> str:
        return str(self.location[1])

    @property
    def key(self) -> str:
        return ".".join(key for key in self.location[2:] if isinstance(key, str))


class Draft:
    """A workspace whose manifest and lock are edited in memory only."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = replace(workspace)
        self.workspace.lock = replace(workspace.lock, exact=dict(workspace.lock.exact))
        self.changes: list[Change] = []
        self.moved: list[str] = []

    def move(self, name: str, version: str, commit: str | None = None) -> None:
        """`commit` stands in for the one that the repository's tag would give."""
        component = self.workspace.manifest.components[name]
        self.moved.append(name)
        if git := releases.commit_as_version(component):
            self._move_commit(name, commit or self._commit_named(git, version))
        else:
            self._move_requirements(name, version)
            self._set(("components", name, "version"), component.version, version)
            self._move_exact_pins(name, commit)
        for follower, other in self.workspace.manifest.components.items():
            if other.follows and other.follows.component == name and follower not in self.moved:
                self._follow(follower, other.follows)

    def _set(self, location: Location, old: str, new: str) -> None:
        if old == new:
            return
        workspace = self.workspace
        content = workspace.manifest.document.with_value(location, new)
        workspace.manifest = manifest.load(workspace.manifest.path, content)
        self.changes.append(Change(location, old, new))

    def _exact_pins(self, name: str) -> list[ExactPin]:
        found = exact_pins.in_manifest(self.workspace.manifest)
        return [pinned for pinned in found if pinned.component == name]

    def _settle(self, pinned: ExactPin, value: str) -> None:
        self._set(pinned.location, pinned.record.value, value)
        # Two releases may really share a commit, and that is then no half-moved pin.
        self.workspace.lock.exact.pop(pinned.name, None)

    def _move_exact_pins(self, name: str, commit: str | None) -> None:
        workspace = self.workspace
        version = workspace.manifest.components[name].version
        ours = [pinned for pinned in self._exact_pins(name) if pinned.record.version == version]
        if commit and not any(pinned.pin.git for pinned in ours):
            raise BootstrapError(f"{name} pins no commit", "Leave --commit out.")
        for pinned in ours:
            if pinned.pin.git:
                self._settle(pinned, commit or self._tagged_commit(name, pinned.pin.git, version))
            elif archive := pinned.pin.archive:
                _need_version_in(archive.url[0], version, f"the address of {name}'s archive")
                workspace.reporter.say(f"{name}: fetching its archive, for the digest")
                file = Resolver(workspace.downloader).archive(archive, pinned.pin)
                self._settle(pinned, file.sha256)

    def _tagged_commit(self, name: str, git: Git, version: str) -> str:
        or_commit = "or give the commit with --commit."
        if not git.tag:
            raise BootstrapError(
                f"{name}'s repository has no `tag` in the manifest, so its commit is unknown",
                f'Add one, such as `tag: "v{{version}}"`, {or_commit}',
            )
        _need_version_in(git.tag, version, f"{name}'s tag")
        try:
            tags = gitsource.remote_refs(git.url, offline=self.workspace.offline).tags
        except BootstrapError as error:
            raise BootstrapError(f"{name}: {error.cause}", f"{error.hint}, {or_commit}") from error
        if git.tag not in tags:
            raise BootstrapError(
                f"{name}'s repository has no tag {git.tag}", f"Choose another version, {or_commit}"
            )
        return tags[git.tag]

    def _commit_named(self, git: Git, name: str) -> str:
        if COMMIT.fullmatch(name.lower()):
            return name.lower()
        if releases.abbreviates(name, git.commit):
            return git.commit
        refs = gitsource.remote_refs(git.url, offline=self.workspace.offline)
        if commit := (refs.branches | refs.tags).get(name):
            return commit
        if releases.abbreviates(name, refs.head):
            return refs.head
        raise BootstrapError(
            f"the repository has no branch or tag {name}",
            "Give --to a branch, a tag, or a commit of 40 hex digits.",
        )

    def _move_commit(self, name: str, commit: str) -> None:
        """Each version that abbreviates the old commit abbreviates the new one."""
        component = self.workspace.manifest.components[name]
        git = releases.commit_as_version(component)
        assert git
        versions: dict[Location, str] = {("components", name, "version"): component.version}
        for kind, pin in component.pins.items():
            if pin.version and releases.abbreviates(pin.version, git.commit):
                versions["components", name, kind, "version"] = pin.version
        for location, old in versions.items():
            self._set(location, old, commit[: len(old)])
        for pinned in self._exact_pins(name):
            if pinned.record.value == git.commit:
                self._settle(pinned, commit)

    def _move_requirements(self, name: str, version: str) -> None:
        """Others may pin the same Python package, so that the environment has only one."""
        components = self.workspace.manifest.components
        # The manifest may be ahead of the lock, if its version was edited by hand.
        noted = (self.workspace.lock.exact.get(pinned.name) for pinned in self._exact_pins(name))
        old = components[name].version
        olds = {old, *(record.version for record in noted if record)}
        ours = {_pinned_package(spec, old) for _, spec in self._requirements(name)} - {None}
        for other in (other for other in components if other != name):
            for location, spec in self._requirements(other):
                written = self.workspace.manifest.document.scalar(location)
                for each in olds:
                    if written and _pinned_package(spec, each) in ours:
                        moved = written.value.replace(f"=={each}", f"=={version}")
                        self._set(location, written.value, moved)

    def _requirements(self, name: str) -> Iterator[tuple[Location, str]]:
        for kind, common in self.workspace.manifest.components[name].pins.items():
            for arch, pin in [("", common), *common.hosts.items()]:
                here: Location = ("components", name, kind, *(("hosts", arch) if arch else ()))
                for key, specs in (("wheels", pin.wheels), ("requirements", pin.requirements)):
                    yield from (((*here, key, at), spec) for at, spec in enumerate(specs))

    def _follow(self, name: str, follows: Follows) -> None:
        if not follows.file:
            self.move(name, self.workspace.manifest.components[follows.component].version)
            return
        tree = patch_trial.source_tree(self.workspace, follows.component)
        described = files.read_json(tree / follows.file)
        value = described.get(follows.key) if isinstance(described, dict) else None
        if not isinstance(value, str):
            raise self.workspace.manifest.error(
                ("components", name, "follows"),
                f"the new source of {follows.component} has no {follows.key!r} in {follows.file}",
            )
        self.move(name, value)


def _pinned_package(spec: str, version: str) -> str | None:
    requirement = Requirement(spec)
    is_pinned = str(requirement.specifier).partition("+")[0] == f"=={version}"
    return canonicalize_name(requirement.name) if is_pinned else None


def _need_version_in(text: str, version: str, what: str) -> None:
    if version not in text:
        raise BootstrapError(
            f"{what} does not change with the version", "Write `{version}` in it, in the manifest."
        )
