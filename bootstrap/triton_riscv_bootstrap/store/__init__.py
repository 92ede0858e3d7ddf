"""The store: downloads by digest, results by key, and the locks that let runs share them."""

import contextlib
import fcntl
import getpass
import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.report import Reporter

FORMAT = 1
RECORDS = ".triton-riscv"  # in each result: result.json (its inputs) and files.json
_SEALED_NS = 10**18  # a checked download's modification time; any other means it was touched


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


def seal_download(checked: Path, path: Path) -> Path:
    os.utime(checked, ns=(_SEALED_NS, _SEALED_NS))
    path.parent.mkdir(parents=True, exist_ok=True)
    return checked.replace(path)


def download_is_intact(path: Path, *, thorough: bool = False) -> bool:
    return path.exists() and _is_intact(
        str(path), [path.stat().st_size, _SEALED_NS, 0, path.parent.name], thorough
    )


def staging(result: Path) -> Path:
    """Where a result is made. The component's lock guards it."""
    return result.with_name(f"{result.name}.partial")


def publish(result: Path, record: dict[str, Any]) -> None:
    """Lists the staged files, then makes the result visible in one step."""
    staged = staging(result)
    files.remove(staged / RECORDS)
    listing = {name: _describe(entry) for name, entry in files.walk(staged)}
    files.write_json(staged / RECORDS / "files.json", listing)
    files.write_json(staged / RECORDS / "result.json", {"format": FORMAT, **record})
    files.remove(result)
    staged.rename(result)


def read_record(result: Path) -> dict[str, Any] | None:
    record: dict[str, Any] | None = files.read_json(result / RECORDS / "result.json")
    return record


def _describe(entry: os.DirEntry[str]) -> str | list[int | str]:
    if entry.is_symlink():
        return os.readlink(entry.path)
    status = entry.stat()
    return [
        status.st_size,
        status.st_mtime_ns,
        status.st_mode & 0o100,
        files.file_digest(entry.path),
    ]


def damaged_files(result: Path, *, thorough: bool = False) -> list[str]:
    """Compares a result with its listing. Unless `thorough`, an untouched file is not read."""
    listing = files.read_json(result / RECORDS / "files.json")
    if listing is None:
        return [f"{RECORDS}/files.json"]
    return [
        name
        for name, expected in listing.items()
        if not _is_intact(f"{result}/{name}", expected, thorough)
    ]


def _is_intact(path: str, expected: Any, thorough: bool) -> bool:
    try:
        if isinstance(expected, str):
            return os.readlink(path) == expected
        size, modified, executable, digest = expected
        status = os.lstat(path)
        if (status.st_size, status.st_mode & 0o100) != (size, executable):
            return False
        if status.st_mtime_ns == modified and not thorough:
            return True
        if files.file_digest(path) == digest:
            os.utime(path, ns=(modified, modified))  # so that a copied store is read only once
            return True
        os.utime(path)  # so that the quick check of the next bootstrap sees it too
    except OSError:
        pass
    return False
