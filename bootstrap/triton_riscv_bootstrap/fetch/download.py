"""Gets files into the store by digest. Nothing reaches its final name unchecked."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.errors import OFFLINE_HINT
from triton_riscv_bootstrap.fetch import addresses, archives, python_index
from triton_riscv_bootstrap.fetch.bundle_reader import Bundle
from triton_riscv_bootstrap.fetch.network import Network, Retry, Unavailable, every_source_failed
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.model.manifest import Manifest, Pin
from triton_riscv_bootstrap.store import Store, download_is_intact, seal_download

MAX_BYTES = 8 * 2**30  # for a file whose size the lock does not give
_MEGABYTE = 10**6


class Downloader:
    def __init__(
        self, store: Store, network: Network, manifest: Manifest, bundle: Bundle | None = None
    ) -> None:
        self.store = store
        self.network = network
        self.reporter = network.reporter
        self.manifest = manifest
        self.bundle = bundle

    def fetch(self, file: LockedFile, pin: Pin) -> Path:
        path = self.store.download(file.sha256, file.filename)
        with self.store.lock(f"download-{file.sha256[:16]}", self.reporter):
            if download_is_intact(path):
                return path
            path.unlink(missing_ok=True)
            partial = path.with_name(f"{path.name}.partial")
            if self.bundle and self.bundle.copy(file, partial):
                return seal_download(partial, path)
            failures = [f"{self.bundle.path}: does not hold it"] if self.bundle else []
            for address in self._addresses(file, pin, failures):
                try:
                    self.get_checked(address, partial, file)
                except Unavailable as failure:
                    failures.append(f"{address}: {failure}")
                    self.reporter.log(failures[-1])
                else:
                    self.reporter.log(f"fetched {address}")
                    return seal_download(partial, path)
        error = every_source_failed(file.filename, file.registry, failures)
        if self.network.offline:
            error.hint = OFFLINE_HINT
        raise error

    def fetch_unlocked(self, address: str, filename: str, pin: Pin) -> tuple[str, int]:
        """Fetches an archive or wheel that has no digest yet, and returns its sha256 and size.

        With no digest to go by, only its form tells it from a login page or a broken transfer.
        """
        name = f"download-{files.digest_of(address)[:16]}"
        folder = self.store.scratch / name
        partial = folder / filename
        with self.store.lock(name, self.reporter):
            files.remove(folder)  # a resumed file could not be trusted
            try:
                self._get(address, partial, filename, None)
                archives.check(partial, pin.max_unpacked)
                sha256, size = files.file_digest(partial), partial.stat().st_size
                seal_download(partial, self.store.download(sha256, filename))
            except archives.Unsound as error:
                raise Unavailable(error.reason) from error
            finally:
                files.remove(folder)
        return sha256, size

    def _addresses(self, file: LockedFile, pin: Pin, failures: list[str]) -> Iterator[str]:
        """Lazy, so that a later source is not contacted once an earlier one has served."""
        stored = self.store.download(file.sha256, file.filename).parent.glob("*")
        yield from (path.as_uri() for path in stored if path.suffix != ".partial")
        for folder in addresses.find_links_folders():
            if (folder / file.filename).is_file():
                yield (folder / file.filename).as_uri()
        if file.registry == "pypi":
            yield from self._index_addresses(file, pin, failures)
        elif file.registry == "archive":
            yield from (f"{base}/{quote(file.filename)}" for base in addresses.mirrors("archive"))
            yield from pin.archive.url if pin.archive else []
        else:
            bases = (
                addresses.conda_channels()
                if file.registry == "conda"
                else addresses.debian_pools(self.manifest.debian)
            )
            yield from (f"{base}/{quote(file.path, safe='/+~')}" for base in bases)

    def _index_addresses(self, file: LockedFile, pin: Pin, failures: list[str]) -> Iterator[str]:
        for page in python_index.pages(file.name, pin.index):
            if addresses.local_path(page) in addresses.find_links_folders():
                continue
            try:
                links = python_index.links(self.network, page)
            except Unavailable as failure:
                failures.append(f"{page}: {failure}")
                continue
            found = [link.address for link in links if link.filename == file.filename]
            if not found:
                failures.append(f"{page}: does not list it")
            yield from found[:1]

    def get_checked(self, address: str, partial: Path, file: LockedFile) -> None:
        for _ in range(2):  # after a resumed transfer, the earlier part may be the bad one
            was_resumed = self._get(address, partial, file.filename, file.size)
            if (actual := files.file_digest(partial)) == file.sha256:
                return
            partial.unlink()
            if not was_resumed:
                break
        raise Unavailable(f"sha256 mismatch: expected {file.sha256}, got {actual}")

    def _get(self, address: str, partial: Path, label: str, size: int | None) -> bool:
        """Tells whether it went on from an earlier part."""
        partial.parent.mkdir(parents=True, exist_ok=True)
        if source := addresses.local_path(address):
            if not source.is_file() or not os.access(source, os.R_OK):
                raise Unavailable("no such readable file")
            shutil.copyfile(source, partial)
            return False
        furthest = _size(partial)

        def attempt() -> bool:
            nonlocal furthest
            is_resuming = _size(partial) > 0
            try:
                self._transfer(address, partial, label, size)
            except Retry as failure:
                if _size(partial) > furthest + _MEGABYTE:  # a poor link that still gets somewhere
                    furthest, failure.attempts = _size(partial), 0
                raise
            return is_resuming

        return self.network.retrying(address, attempt)

    def _transfer(self, address: str, partial: Path, label: str, size: int | None) -> None:
        done = _size(partial)
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
        with self.network.open(address, headers) as response:
            if response.status_code == 416:  # we have it all, or more; the digest decides
                return
            if not re.match(rf"bytes {done}-", response.headers.get("Content-Range", "")):
                done = 0
            remaining = response.headers.get("Content-Length", "")
            total = size or (done + int(remaining) if remaining.isdecimal() else 0)
            with (
                partial.open("ab" if done else "wb") as output,
                self.reporter.progress(label, " MB") as advance,
            ):
                while chunk := response.raw.read1(2**20, decode_content=False):
                    self.reporter.check_cancelled()
                    done += len(chunk)
                    if done > (size or MAX_BYTES):
                        partial.unlink()
                        raise Unavailable(f"size mismatch: larger than {size or MAX_BYTES} bytes")
                    output.write(chunk)
                    output.flush()
                    advance(done / _MEGABYTE, total / _MEGABYTE)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
