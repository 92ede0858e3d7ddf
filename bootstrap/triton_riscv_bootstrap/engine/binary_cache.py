"""Shares compiled results between stores: read from folders or over HTTP, written to folders.

An entry is NAME-KEY.json, which gives the digest of the archive beside it and is written last. A
cache only saves time, so no fault of its own stops a bootstrap: the component is built instead.
"""

import contextlib
import gzip
import os
import re
import tarfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from triton_riscv_bootstrap import files, store
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import addresses
from triton_riscv_bootstrap.model import wheels
from triton_riscv_bootstrap.model.lockfile import LockedFile, Versioned
from triton_riscv_bootstrap.model.manifest import RelativePath, Sha256

FORMAT = 1
VARIABLE = "TRITON_RISCV_BINARY_CACHE"
_MISSES = ("HTTP 404", "HTTP 403", "No such file")  # object stores answer 403 for an absent name
_COMPRESSION = 3


class Entry(Versioned):
    name: str
    key: str
    inputs: dict[str, str]  # for people who wonder why their key differs
    sha256: Sha256
    size: int
    unpacked: int
    links: dict[RelativePath, str]  # apart from the archive, as they may lead to other results

    @property
    def archive(self) -> str:
        return f"{self.name}-{self.sha256}.tar.gz"


@dataclass(frozen=True)
class Hit:
    location: str
    entry: Entry


def locations(given: list[str]) -> list[str]:
    """The addresses from the command line, else from the variable."""
    # A space parts two entries only before an absolute one, as a folder may not exist yet.
    listed = re.split(r"\s+(?=[/~]|\w+://)", os.environ.get(VARIABLE, "").strip())
    found = [addresses.as_address(text) for text in given or listed if text]
    for location in found:
        if not location.startswith(("file://", "http://", "https://")):
            raise BootstrapError(
                f"the binary cache {location} is neither a folder nor an HTTP address",
                f"Correct --binary-cache or {VARIABLE}.",
            )
    return found


def is_cacheable(recipe: Recipe) -> bool:
    """Unpacking a download again is as quick as unpacking an entry."""
    is_built = recipe.compiles or any(map(wheels.is_sdist, recipe.files))
    return is_built and recipe.relocatable and not recipe.own_tree


def _entry_name(recipe: Recipe) -> str:
    return f"{recipe.name}-{recipe.key}.json"


class BinaryCache:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.reporter = workspace.reporter
        self.locations = [
            location
            for location in workspace.binary_caches
            if addresses.local_path(location) or not workspace.offline
        ]
        self._unusable: set[tuple[str, str]] = set()  # entries to write again

    def find(self, recipe: Recipe) -> list[Hit]:
        if not is_cacheable(recipe):
            return []
        found = ((location, self._read(location, recipe)) for location in list(self.locations))
        return [Hit(location, entry) for location, entry in found if entry]

    def _read(self, location: str, recipe: Recipe) -> Entry | None:
        from triton_riscv_bootstrap.fetch.network import Unavailable

        try:
            text = self.workspace.downloader.network.read(f"{location}/{_entry_name(recipe)}")
            if (found := Versioned.model_validate_json(text).format) != FORMAT:
                self._pass_over(location, recipe, f"it has format {found}, and ours is {FORMAT}")
                return None
            entry = Entry.model_validate_json(text)
            if (entry.name, entry.key) == (recipe.name, recipe.key):
                return entry
            self._reject(location, recipe, "it was made for another key")
        except ValidationError as error:
            self._reject(location, recipe, f"it is damaged: {error.errors()[0]['msg']}")
        except Unavailable as failure:
            if not str(failure).startswith(_MISSES):
                self.locations.remove(location)
                self.reporter.notice(f"going on without the binary cache {location}: {failure}")
        return None

    def _pass_over(self, location: str, recipe: Recipe, cause: str) -> None:
        where = addresses.local_path(location) or location
        self.reporter.notice(f"{recipe.name}: not using the entry in {where}: {cause}")

    def _reject(self, location: str, recipe: Recipe, cause: str) -> None:
        self._unusable.add((location, recipe.key))
        self._pass_over(location, recipe, cause)

    def restore(self, recipe: Recipe, hit: Hit, steps: Steps) -> bool:
        """Fills the staged prefix and verifies it there. Tells whether it did."""
        from triton_riscv_bootstrap.fetch import archives
        from triton_riscv_bootstrap.fetch.network import Unavailable

        entry = hit.entry
        file = LockedFile("archive", entry.name, "", entry.archive, entry.size, entry.sha256)
        archive = steps.scratch / entry.archive
        steps.announce(f"restore {hit.location}/{entry.archive}")
        try:
            self.workspace.downloader.get_checked(f"{hit.location}/{entry.archive}", archive, file)
            check = self.reporter.check_cancelled
            archives.unpack(archive, recipe.prefix, entry.unpacked, check_cancelled=check)
            _make_links(recipe.prefix, entry.links)
        except (Unavailable, BootstrapError) as failure:
            self._reject(hit.location, recipe, str(failure))
        else:
            try:
                recipe.verify(steps)
                return True
            except BootstrapError as failure:  # it may well work where it was built, so it stays
                self.reporter.check_cancelled()
                self._pass_over(hit.location, recipe, f"it does not work here: {failure}")
        finally:
            archive.unlink(missing_ok=True)
        files.remove(recipe.prefix)
        recipe.prefix.mkdir()
        return False

    def offer(self, recipe: Recipe) -> None:
        """Adds a finished result to each folder that lacks it and may be written to."""
        for location in list(self.locations) if is_cacheable(recipe) else []:
            folder = addresses.local_path(location)
            if folder is None or (folder.is_dir() and not os.access(folder, os.W_OK)):
                continue
            try:
                is_there = (folder / _entry_name(recipe)).exists()
                if not is_there or (location, recipe.key) in self._unusable:
                    with self.reporter.progress(f"{recipe.name}: adding to the binary cache"):
                        _write_entry(recipe, folder)
                    self._unusable.discard((location, recipe.key))
                    self.reporter.say(f"{recipe.name}: added to the binary cache {folder}")
            except (OSError, ValueError) as error:
                self.reporter.notice(f"{recipe.name}: not added to {folder}: {error}")


def _make_links(prefix: Path, links: dict[str, str]) -> None:
    for name, target in links.items():
        path = prefix / name
        if path.parent.resolve() != path.parent or os.path.lexists(path):
            raise BootstrapError(f"its link {name} lies on or behind another file", "")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)


@contextlib.contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    """Machines that share a folder share no lock, so each writes under a name of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{uuid.uuid4().hex}.partial"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _write_entry(recipe: Recipe, folder: Path) -> None:
    if damaged := store.damaged_files(recipe.result, thorough=True):
        raise ValueError(f"{damaged[0]} has changed since it was built")
    listing = files.read_json(recipe.result / store.RECORDS / "files.json")
    links = {
        name: _portable_target(recipe, name, target)
        for name, target in listing.items()
        if isinstance(target, str)
    }
    names = [name for name in listing if name not in links]
    empty = (Path(path) for path, *inside in os.walk(recipe.result) if not any(inside))
    names += sorted(str(path.relative_to(recipe.result)) for path in empty)
    with _draft(folder) as draft:
        unpacked = pack(recipe.result, names, draft)
        entry = Entry(
            format=FORMAT,
            name=recipe.name,
            key=recipe.key,
            inputs=recipe.key_inputs,
            sha256=files.file_digest(draft),
            size=draft.stat().st_size,
            unpacked=unpacked,
            links=links,
        )
        draft.replace(folder / entry.archive)
        draft.write_bytes(entry.model_dump_json(indent=1).encode())
        draft.replace(folder / _entry_name(recipe))


def _portable_target(recipe: Recipe, name: str, target: str) -> str:
    if Path(target).is_relative_to(recipe.workspace.store.root):
        return os.path.relpath(target, (recipe.result / name).parent)
    return target


def pack(root: Path, names: list[str], archive: Path) -> int:
    """Returns the size of the tar file before compression, which bounds what it unpacks to."""
    with archive.open("wb") as file, gzip.GzipFile("", "wb", _COMPRESSION, file, 0) as compressed:
        with tarfile.open(fileobj=compressed, mode="w", dereference=True) as tar:
            tar.addfile(tarfile.TarInfo(f"{store.RECORDS}/restored"))  # so that none is empty
            for name in names:
                tar.add(root / name, name, recursive=False, filter=_anonymous)
        return compressed.tell()


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member
