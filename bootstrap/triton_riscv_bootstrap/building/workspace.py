"""Everything that one run of a command works with."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.model import lockfile
from triton_riscv_bootstrap.model.environment_state import Choices
from triton_riscv_bootstrap.model.host import Host
from triton_riscv_bootstrap.model.manifest import Manifest
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

if TYPE_CHECKING:
    from triton_riscv_bootstrap.fetch.bundle_reader import Bundle
    from triton_riscv_bootstrap.fetch.download import Downloader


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
