"""Looks packages up in a Debian suite's indexes."""

import hashlib
import lzma
import re
from collections.abc import Iterator

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import addresses, apt_sources
from triton_riscv_bootstrap.fetch.network import Network, Unavailable, every_source_failed
from triton_riscv_bootstrap.model.host import DEBIAN_ARCHITECTURES
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.model.manifest import Debian, Manifest, Pin


class DebianSuites:
    def __init__(self, network: Network, manifest: Manifest) -> None:
        self._network, self._manifest = network, manifest
        self._indexes: dict[str, DebianIndex] = {}

    def index_for(self, pin: Pin) -> "DebianIndex":
        suite = self._manifest.debian_suite(pin)
        settings = self._manifest.debian.model_copy(update={"suite": suite})
        return self._indexes.setdefault(suite, DebianIndex(self._network, settings))


class DebianIndex:
    def __init__(self, network: Network, settings: Debian) -> None:
        self.network = network
        self.settings = settings
        self._indexes: dict[str, dict[str, list[str]]] = {}  # stanzas, by package

    def binary(self, spec: str, arch: str) -> LockedFile:
        fields = self._find(spec, f"binary-{DEBIAN_ARCHITECTURES[arch]}/Packages")
        name, version, path = fields["Package"], fields["Version"], fields["Filename"]
        return LockedFile("debian", name, version, path, int(fields["Size"]), fields["SHA256"])

    def closure(self, specs: list[str], arch: str) -> list[str]:
        """The packages with all that they depend on; of alternatives, the first that there is."""
        index = f"binary-{DEBIAN_ARCHITECTURES[arch]}/Packages"
        chosen = {spec.partition("=")[0]: spec for spec in specs}
        pending, provided = list(specs), set[str]()
        while pending:
            fields = self._find(pending.pop(0), index)
            provided.update(_names(fields.get("Provides", ""), ","))
            for need in f"{fields.get('Pre-Depends', '')},{fields.get('Depends', '')}".split(","):
                options = _names(need, "|")
                if options and not (provided | set(chosen)) & set(options):
                    name = next(filter(None, (self._provider(o, index) for o in options)), need)
                    pending += [] if name in chosen else [name]
                    chosen.setdefault(name, name)
        return list(chosen.values())

    def _provider(self, name: str, index: str) -> str | None:
        if any(self._stanzas(name, index)):
            return name
        provides = re.compile(rf"\nProvides: (.*, )?{re.escape(name)}[ ,\n]")
        packages = self._indexes[index].items()
        return next((n for n, stanzas in packages if provides.search(stanzas[0])), None)

    def source(self, spec: str) -> LockedFile:
        """The upstream tarball, without Debian's changes."""
        fields = self._find(spec, "source/Sources")
        listed = fields["Checksums-Sha256"]
        tarball = re.search(r"(\w{64}) (\d+) (\S+\.orig\.tar\.\w+)$", listed, re.MULTILINE)
        if not tarball:
            raise BootstrapError(f"Debian has no upstream tarball for {spec}", "Pin an `archive`.")
        sha256, size, filename = tarball.groups()
        path = f"{fields['Directory']}/{filename}"
        return LockedFile("debian", fields["Package"], fields["Version"], path, int(size), sha256)

    def versions(self, name: str, arch: str | None) -> set[str]:
        """The upstream versions of a binary package or, with no `arch`, of a source package."""
        index = f"binary-{DEBIAN_ARCHITECTURES[arch]}/Packages" if arch else "source/Sources"
        listed = (fields["Version"] for fields in self._stanzas(name, index))
        # A tilde marks a pre-release, and stays so that it is not taken for the release.
        return {re.split("[+-]", version.rpartition(":")[2])[0] for version in listed}

    def _find(self, spec: str, index: str) -> dict[str, str]:
        name, _, wanted = spec.partition("=")
        offered = []
        for fields in self._stanzas(name, index):
            # A version may leave out Debian's epoch and anything after the upstream version.
            pattern = rf"(\d+:)?{re.escape(wanted)}([+~-].*)?"
            if not wanted or re.fullmatch(pattern, fields["Version"]):
                return fields
            offered.append(fields["Version"])
        raise BootstrapError(
            f"Debian {self.settings.suite} has no {spec}"
            + (f"; it has version {', '.join(offered)}" if offered else ""),
            "Correct the package's name or version in the manifest.",
        )

    def _stanzas(self, name: str, index: str) -> Iterator[dict[str, str]]:
        if index not in self._indexes:
            packages: dict[str, list[str]] = {}
            for stanza in self._fetch(f"main/{index}.xz").strip().split("\n\n"):
                packages.setdefault(stanza.split(None, 2)[1], []).append(stanza)
            self._indexes[index] = packages
        for stanza in self._indexes[index].get(name, []):
            yield dict(re.findall(r"(?m)^([\w-]+): *(.*(?:\n .*)*)", stanza))

    def _fetch(self, path: str) -> str:
        failures, named = [], [*addresses.mirrors("debian"), *self.settings.archive]
        # The archive's index is frozen, so it must not stand in for a mirror that is down. Nor do
        # the manifest's public mirrors: the digests come from here, and no signature is checked.
        for mirror in addresses.debian_mirrors() or self.settings.archive:
            suite = f"{mirror}/dists/{self.settings.suite}"
            try:
                release = self.network.read(f"{suite}/InRelease")
                origin = apt_sources.origin(release.decode(errors="replace"))
                if origin not in ("", "Debian") and mirror not in named:
                    raise Unavailable(f"it is published by {origin}, not by Debian")
                content = self.network.read(f"{suite}/{path}")
                if hashlib.sha256(content).hexdigest().encode() not in release:
                    raise Unavailable("the index is not the one that InRelease lists")
                return lzma.decompress(content).decode()
            except Unavailable as failure:
                failures.append(f"{suite}: {failure}")
        raise every_source_failed(f"Debian's index {path}", "debian", failures)


def _names(relations: str, separator: str) -> list[str]:
    """Without versions and architecture qualifiers."""
    return [
        re.split(r"[ :(]", item.strip())[0] for item in relations.split(separator) if item.strip()
    ]
