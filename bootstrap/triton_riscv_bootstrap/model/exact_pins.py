"""Commits and digests that stand in the manifest itself, and the version that each belongs to.

Such a value does not follow `{version}`. The lock notes its version, so that a manifest in which
only the version has moved is refused, and never builds the old source under the new name.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.manifest import Manifest, Pin
from triton_riscv_bootstrap.model.yaml_reader import Location


@dataclass(frozen=True)
class Record:
    version: str
    value: str  # a commit, or an archive's sha256


@dataclass(frozen=True)
class ExactPin:
    name: str  # COMPONENT/KIND, or COMPONENT/KIND/ARCH for one under `hosts`
    pin: Pin
    location: Location  # of the value
    record: Record

    @property
    def component(self) -> str:
        return self.name.partition("/")[0]


def in_manifest(manifest: Manifest) -> Iterator[ExactPin]:
    for name, component in manifest.components.items():
        for kind, common in component.pins.items():
            for arch, pin in [("", common), *common.hosts.items()]:
                version = pin.version or common.version or component.version
                label = "/".join(filter(None, [name, kind, arch]))
                here: Location = ("components", name, kind, *(("hosts", arch) if arch else ()))
                if pin.git:
                    record = Record(version, pin.git.commit)
                    yield ExactPin(label, pin, (*here, "git", "commit"), record)
                elif pin.archive and pin.archive.sha256:
                    record = Record(version, pin.archive.sha256)
                    yield ExactPin(label, pin, (*here, "archive", "sha256"), record)


def records_of(manifest: Manifest) -> dict[str, Record]:
    return {pinned.name: pinned.record for pinned in in_manifest(manifest)}


def half_moved(manifest: Manifest, locked: Mapping[str, Record]) -> Iterator[ExactPin]:
    for pinned in in_manifest(manifest):
        earlier, now = locked.get(pinned.name), pinned.record
        if earlier and earlier.value == now.value and earlier.version != now.version:
            yield pinned


def refuse_half_moved(manifest: Manifest, locked: Mapping[str, Record]) -> None:
    for pinned in half_moved(manifest, locked):
        name, version = pinned.component, pinned.record.version
        raise BootstrapError(
            f"{manifest.path}:{manifest.document.line(pinned.location)}: {name} is now {version}, "
            f"but its {pinned.location[-1]} is still that of {locked[pinned.name].version}",
            f"Run `triton-riscv update {name} --to {manifest.components[name].version}`, "
            "which moves the rest, or put the version back.",
        )
