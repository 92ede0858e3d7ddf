"""Everything that one run of a command works with."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import lockfile
from triton_riscv_bootstrap.model.host import Host
from triton_riscv_bootstrap.model.manifest import Kind, Manifest
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

if TYPE_CHECKING:
    from triton_riscv_bootstrap.fetch.bundle_reader import Bundle
    from triton_riscv_bootstrap.fetch.download import Downloader

STATE_FORMAT = 1
STATE = project.SHARE / "state.json"


@dataclass
class Choices:
    """The user's departures from the manifest. An environment remembers them."""

    added: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    sources: dict[str, Kind] = field(default_factory=dict)

    def __str__(self) -> str:
        flags = [f"--with {name}" for name in self.added]
        flags += [f"--without {name}" for name in self.dropped]
        flags += [f"--source {name}={kind}" for name, kind in self.sources.items()]
        return " ".join(flags)


@dataclass
class Workspace:
    manifest: Manifest
    store: Store
    host: Host
    reporter: Reporter
    environment: Path  # the Python environment to install into
    choices: Choices = field(default_factory=Choices)
    jobs: int | None = None  # None follows the cores and the memory
    launcher: str | None = None  # None is ccache where there is one
    offline: bool = False
    locked: bool = False
    bundle: "Bundle | None" = None
    binary_caches: list[str] = field(default_factory=list)  # addresses, of folders too

    @cached_property
    def lock(self) -> lockfile.Lock:
        return lockfile.load(self.manifest, self.store)

    @cached_property
    def downloader(self) -> "Downloader":
        # Imported late: a run with nothing to do should not pay for an HTTP client.
        from triton_riscv_bootstrap.fetch.download import Downloader
        from triton_riscv_bootstrap.fetch.network import Network

        network = Network(self.reporter, offline=self.offline)
        return Downloader(self.store, network, self.manifest, self.bundle)

    def find(self, relative: str) -> Path:
        return project.find(self.manifest.path, relative)


def read_state(environment: Path) -> dict[str, Any]:
    """What the last successful bootstrap put into an environment; empty if there was none."""
    state: dict[str, Any] = files.read_json(environment / STATE) or {}
    if state and state.get("format") != STATE_FORMAT:
        raise BootstrapError(
            f"{environment} was set up by a newer triton-riscv (format {state.get('format')})",
            "Update triton-riscv, or name another environment in TRITON_VENV.",
        )
    return state
