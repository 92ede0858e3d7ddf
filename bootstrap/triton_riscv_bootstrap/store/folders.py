"""The store's folders, and the locks that let runs share them."""

import contextlib
import fcntl
import getpass
import os
import socket
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.report import Reporter

FORMAT = 1


class Store:
    def __init__(self, root: Path | None = None) -> None:
        named = root or os.environ.get("TRITON_RISCV_STORE")
        self.root = (
            Path(named or platformdirs.user_cache_path("triton-riscv")).expanduser().resolve()
        )
        self.downloads = self.root / "downloads"
        self.results = self.root / "results"
        self.sources = self.root / "sources"
        self.builds = self.root / "builds"
        self.caches = self.root / "caches"
        self.scratch = self.root / "scratch"
        self.users = self.root / "users"  # which environments use the store
        self.logs = self.root / "logs"

    def check_format(self) -> None:
        found = files.read_json(self.root / "store.json")
        if found and found.get("format") != FORMAT:
            raise BootstrapError(
                f"the store {self.root} has format {found.get('format')}; "
                f"this triton-riscv reads format {FORMAT}",
                "Update triton-riscv, or set TRITON_RISCV_STORE to another folder.",
            )

    @contextlib.contextmanager
    def in_use(self, reporter: Reporter, *, exclusive: bool = False) -> Iterator[None]:
        """Held by every run that writes; exclusively by one that removes what others may need."""
        self.check_format()
        with self.lock("store", reporter, shared=not exclusive):
            if not files.read_json(self.root / "store.json"):
                files.write_json(self.root / "store.json", {"format": FORMAT})
            yield

    @contextlib.contextmanager
    def lock(self, name: str, reporter: Reporter, *, shared: bool = False) -> Iterator[None]:
        """A kernel lock, so it never outlives its holder."""
        path = self.root / "locks" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB
        with path.open("a+b", buffering=0) as file:
            announced = ourselves = os.fsencode(_this_process())
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, mode)
                    break
                reporter.sleep(0.1)
                if (holder := path.read_bytes()) not in (announced, ourselves, b""):
                    announced = holder
                    reporter.say(f"{name}: waiting for {os.fsdecode(holder)}")
            file.truncate(0)
            file.write(ourselves)
            yield

    def download(self, sha256: str, filename: str) -> Path:
        return self.downloads / sha256 / filename

    def result(self, name: str, key: str) -> Path:
        """Results are siblings, so one can find another by a relative path in any store."""
        return self.results / f"{name}-{key[:16]}"


def _this_process() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = f"user {os.getuid()}"
    return f"process {os.getpid()} of {user} on {socket.gethostname()}, started in {Path.cwd()}"
