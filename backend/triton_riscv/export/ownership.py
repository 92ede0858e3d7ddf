"""Which files in a folder an export may replace: those that an export wrote, and as it left them.

NAME.sha256 lists them, in the form that `sha256sum --check` reads.
"""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..deploy.outputs import refuse_link
from ..errors import InputError
from .codegen.header import MARK
from .files import PROGRAMS, WEIGHTS

_HEADING = "# The files of an export by triton-riscv. The next one replaces them, if unchanged.\n"
_ENTRY = re.compile(r"^([0-9a-f]{64})  ([\w.]+)$", re.MULTILINE)
_IN_OUR_PROGRAMS = b"cannot find this program's folder: %s; pass --weights"


def replaceable_files(folder: Path, name: str, files: Sequence[str]) -> dict[str, str]:
    """The earlier export's files with their digests. Refuses if another is among `files`."""
    listing = folder / f"{name}.sha256"
    for path in (listing, *(folder / file for file in files)):
        refuse_link(path)
    entries = _read_list(listing) if listing.exists() else _recognise_unlisted(folder, name)
    ours = {file: digest for file, digest in entries if _is_unchanged(folder / file, digest)}
    for file in files:
        if file in ours or not (folder / file).exists():
            continue
        was_ours = any(file == listed for listed, _ in entries)
        state = "has changed since the export" if was_ours else "exists and is not from an export"
        raise InputError(f"{folder / file} {state} of {name}; move it, or choose another folder")
    return ours


def install(staging: Path, folder: Path, name: str, files: Sequence[str]) -> None:
    """Moves `files` from `staging` to `folder`, in the place of all of an earlier export's."""
    new = {file: _digest(staging / file) for file in files}
    earlier = replaceable_files(folder, name, files)  # again, as an export can take minutes
    # If this process is killed between two renames, the list still covers whatever is there.
    both = _write_list(staging / "both.list", [*earlier.items(), *new.items()])
    final = _write_list(staging / "final.list", new.items())
    both.replace(folder / f"{name}.sha256")
    for file in files:
        (staging / file).replace(folder / file)
    for program in earlier.keys() & set(PROGRAMS) - new.keys():
        (folder / program).unlink()  # its weights are gone
    final.replace(folder / f"{name}.sha256")


def _write_list(path: Path, entries: Iterable[tuple[str, str]]) -> Path:
    path.write_text(_HEADING + "".join(f"{digest}  {file}\n" for file, digest in entries), "utf-8")
    return path


def _read_list(path: Path) -> list[tuple[str, str]]:
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    if not text.startswith(_HEADING):
        raise InputError(
            f"{path} exists and is not from an export; move it, or choose another folder"
        )
    return [(file, digest) for digest, file in _ENTRY.findall(text)]


def _recognise_unlisted(folder: Path, name: str) -> list[tuple[str, str]]:
    """The first release wrote no list, so each of its files is known by what only it holds."""
    if not _holds(folder / f"{name}.h", MARK.encode()):
        return []
    signs: Mapping[str, tuple[bytes, bytes]] = {
        f"{name}.h": (MARK.encode(), b""),
        f"lib{name}.a": (b"!<arch>", f"{name}_plan".encode()),
        WEIGHTS: (b"TRVMODEL", b""),
        # A user's own program may have been linked with the library, which lacks this message.
        **dict.fromkeys(PROGRAMS, (b"\x7fELF", _IN_OUR_PROGRAMS)),
    }
    known = (file for file, sign in signs.items() if _holds(folder / file, *sign))
    return [(file, _digest(folder / file)) for file in known]


def _holds(path: Path, start: bytes, later: bytes = b"") -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start and (not later or later in file.read())


def _is_unchanged(path: Path, digest: str) -> bool:
    return path.is_file() and not path.is_symlink() and _digest(path) == digest


def _digest(path: Path) -> str:
    status = path.stat()
    return _digest_of_version(path.absolute(), (status.st_ino, status.st_size, status.st_ctime_ns))


@functools.lru_cache(maxsize=16)
def _digest_of_version(path: Path, version: tuple[int, ...]) -> str:
    """An export asks several times, and weights have gigabytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
