"""Makes downloads and results visible in one step, and finds damage in them later."""

import os
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.store.folders import FORMAT

RECORDS = ".triton-riscv"  # in each result: result.json (its inputs) and files.json
_SEALED_NS = 10**18  # a checked download's modification time; any other means it was touched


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


def contents(result: Path) -> dict[str, object]:
    """What each file held when the result was made, without the time at which it was written."""
    listing = files.read_json(result / RECORDS / "files.json")
    return {name: each if isinstance(each, str) else each[2:] for name, each in listing.items()}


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
