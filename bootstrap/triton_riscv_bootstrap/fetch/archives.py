"""Unpacks tar, zip and deb files, never outside the folder and never past a size limit."""

import fnmatch
import lzma
import os
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from triton_riscv_bootstrap.errors import BootstrapError

_ENTRY_BYTES = 512  # charged for each entry, so that countless empty files reach the limit too


class Unsound(BootstrapError):
    """A file is no archive at all, or only part of one."""

    def __init__(self, archive: Path, reason: str) -> None:
        hint = "Pin a sound archive; `triton-riscv lock --upgrade` looks a locked one up again."
        super().__init__(f"refusing to unpack {archive.name}: {reason}", hint)
        self.reason = reason


def unpack(
    archive: Path,
    folder: Path,
    limit: int,
    *,
    strip: int = 0,
    only: Sequence[str] = (),
    check_cancelled: Callable[[], None] = lambda: None,
) -> None:
    """Drops `strip` leading folders and, if `only` has patterns, what matches none of them."""
    writer = _Writer(archive, folder, limit, strip, only, check_cancelled)
    with _opened(writer) as (file, is_zip):
        (_unpack_zip if is_zip else _unpack_tar)(file, writer)
    if not writer.has_written:
        raise BootstrapError(
            f"{archive.name} has no files below its {strip} leading folder(s)",
            "Set the archive's `strip` to the number of folders that wrap its content.",
        )


def check(archive: Path, limit: int) -> None:
    """Refuses what is not a whole archive, without unpacking it."""
    guard = Guard(archive, limit)
    with _opened(guard) as (file, is_zip):
        if is_zip:
            with zipfile.ZipFile(file) as zipped:
                guard.charge(sum(member.file_size + _ENTRY_BYTES for member in zipped.infolist()))
        else:
            with tarfile.open(fileobj=file, mode="r:*") as tar:
                for member in tar:
                    guard.charge(member.size + _ENTRY_BYTES)
        if not guard.total:
            raise EOFError("it is empty")


@contextmanager
def _opened(guard: "Guard") -> Iterator[tuple[IO[bytes], bool]]:
    """The tar or zip data, and whether it is the latter."""
    try:
        with guard.archive.open("rb") as file:
            magic = file.read(8)
            if magic == b"!<arch>\n":
                _seek_deb_data(file)
            else:
                file.seek(0)
            yield file, magic.startswith(b"PK")
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        with guard.archive.open("rb") as file:
            is_page = re.match(rb"\W*<[!?a-zA-Z]", file.read(1024))
        detail = "it looks like a web page" if is_page else str(error).split("\n")[0].rstrip(":")
        raise Unsound(
            guard.archive, f"it is not a sound tar, zip or deb file ({detail})"
        ) from error


def _seek_deb_data(file: IO[bytes]) -> None:
    while (header := file.read(60))[48:58].strip().isdigit():
        if header.startswith(b"data.tar"):
            return
        size = int(header[48:58])
        file.seek(size + size % 2, os.SEEK_CUR)
    raise EOFError("no data.tar")


def _unpack_tar(file: IO[bytes], writer: "_Writer") -> None:
    with tarfile.open(fileobj=file, mode="r:*") as tar:
        for member in tar:
            if not (path := writer.place(member.name, member.size)):
                continue
            if member.isdir():
                writer.folder_at(path)
            elif member.issym():
                writer.symlink(path, member.linkname)
            elif member.islnk():
                writer.hard_link(path, member.linkname)
            elif member.isreg() and (content := tar.extractfile(member)):
                writer.file(path, content, member.mode)
            else:
                raise writer.refusal(f"{member.name} is a device or a pipe")


def _unpack_zip(file: IO[bytes], writer: "_Writer") -> None:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not (path := writer.place(member.filename, member.file_size)):
                continue
            mode = member.external_attr >> 16
            if member.is_dir():
                writer.folder_at(path)
            elif stat.S_ISLNK(mode):
                writer.symlink(path, os.fsdecode(archive.read(member)))
            else:
                with archive.open(member) as content:
                    writer.file(path, content, mode)


class Guard:
    """Admits the entries of one archive while they stay inside its folder and its size limit."""

    def __init__(self, archive: Path, limit: int) -> None:
        self.archive = archive
        self.limit = limit
        self.total = 0

    def refusal(self, cause: str) -> BootstrapError:
        return BootstrapError(
            f"refusing to unpack {self.archive.name}: {cause}", "Pin a sound archive instead."
        )

    def admit(self, name: str, size: int) -> PurePosixPath:
        self.charge(size + _ENTRY_BYTES)
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise self.refusal(f"{name} is outside the archive's folder")
        return path

    def charge(self, size: int) -> None:
        self.total += size
        if self.total > self.limit:
            raise BootstrapError(
                f"{self.archive.name} unpacks to more than the limit of {self.limit} bytes",
                "If it really is that large, raise `max-unpacked` in its pin.",
            )


class _Writer(Guard):
    def __init__(
        self,
        archive: Path,
        folder: Path,
        limit: int,
        strip: int,
        only: Sequence[str],
        check_cancelled: Callable[[], None],
    ) -> None:
        super().__init__(archive, limit)
        self.root = folder
        self.strip = strip
        self.only = only
        self.check_cancelled = check_cancelled
        self.has_written = False
        self.real_folders = {folder}
        folder.mkdir(parents=True, exist_ok=True)

    def place(self, name: str, size: int) -> Path | None:
        """Where an entry goes, with its parent folders made; None to leave it out."""
        self.check_cancelled()
        relative = "/".join(self.admit(name, size).parts[self.strip :])
        if not relative or (self.only and not any(fnmatch.fnmatch(relative, p) for p in self.only)):
            return None
        path = self.root / relative
        self.folder_at(path.parent)
        return path

    def folder_at(self, path: Path) -> None:
        if path not in self.real_folders:
            self.folder_at(path.parent)
            if path.is_symlink():
                raise self.refusal(f"it writes through the link {path.relative_to(self.root)}")
            path.mkdir(exist_ok=True)
            self.real_folders.add(path)

    def file(self, path: Path, content: IO[bytes], mode: int) -> None:
        path.unlink(missing_ok=True)
        permissions = 0o777 if mode & 0o100 else 0o666
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions), "wb") as file:
            shutil.copyfileobj(content, file, 2**20)
        self.has_written = True

    def symlink(self, path: Path, target: str) -> None:
        # An absolute link means the root of the system that the archive describes.
        aim = self.root / target.lstrip("/") if target.startswith("/") else path.parent / target
        if not Path(os.path.normpath(aim)).is_relative_to(self.root):
            raise self.refusal(f"the link {path.name} -> {target} leads outside its folder")
        path.unlink(missing_ok=True)
        # Normalised, so that a `..` cannot follow another link out.
        path.symlink_to(os.path.relpath(aim, path.parent))
        self.has_written = True

    def hard_link(self, path: Path, target: str) -> None:
        original = self.place(target, 0)
        if not original or original.is_symlink() or not original.is_file():
            raise self.refusal(f"{path.name} is a hard link to {target}, which it does not hold")
        self.charge(original.stat().st_size)
        with original.open("rb") as content:
            self.file(path, content, original.stat().st_mode)
