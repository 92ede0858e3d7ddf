"""Reads a bundle: all that one host would download, in a folder or in a tar file of that folder.

    bundle.json          the contents, the host, the choices and the lock's entries
    wheels/NAME          what pip needs in order to install the bootstrapper or to build a wheel
    files/SHA256/NAME    every other download
    git/COMMIT.pack      one commit's objects
    results/NAME.tar.gz  a `portable` component, ready to use, in place of its downloads

Files are checked against the lock, and git checks objects by their names. A result is in no lock,
so its digest guards only against damage.
"""

import os
import posixpath
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, Field, ValidationError

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import git_objects
from triton_riscv_bootstrap.model import wheels
from triton_riscv_bootstrap.model.environment_state import Choices
from triton_riscv_bootstrap.model.host import Host
from triton_riscv_bootstrap.model.lockfile import Entry, LockedFile, Versioned
from triton_riscv_bootstrap.model.manifest import Commit, Name, RelativePath, Sha256

FORMAT = 2  # format 1 has no `results`
CONTENTS = "bundle.json"
_AGAIN = "Copy the bundle again, or make it anew with `triton-riscv bundle`."


class Result(BaseModel):
    key: str
    inputs: dict[str, str]  # to say why a key differs
    sha256: Sha256


class Contents(Versioned):
    arch: str
    python: str | None  # None if nothing in it depends on Python's version
    choices: Choices
    pins: dict[str, Entry]
    members: dict[str, RelativePath]  # by sha256
    installers: list[LockedFile]  # for pip; the lock does not have them
    commits: dict[Commit, dict[RelativePath, Commit]]  # each with its submodules' commits, by path
    results: dict[Name, Result] = Field(default_factory=dict)


def pack_member(commit: str) -> str:
    return f"git/{commit}.pack"


class Bundle:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path.expanduser()))
        if not self.path.exists():
            raise BootstrapError(
                f"there is no bundle {self.path}", "Give --from what `triton-riscv bundle` wrote."
            )
        with self._open(CONTENTS) as file:
            text = file.read()
        try:
            if (found := Versioned.model_validate_json(text).format) not in (1, FORMAT):
                raise BootstrapError(
                    f"the bundle {self.path} has format {found}; "
                    f"this triton-riscv reads formats 1 and {FORMAT}",
                    "Update triton-riscv.",
                )
            self.contents = Contents.model_validate_json(text)
        except ValidationError as error:
            raise self._damaged(f"{CONTENTS}: {error.errors()[0]['msg']}") from error

    def _damaged(self, cause: str) -> BootstrapError:
        return BootstrapError(f"{self.path} is not a sound bundle: {cause}", _AGAIN)

    @contextmanager
    def _open(self, member: str) -> Iterator[IO[bytes]]:
        if self.path.is_dir():
            if not (self.path / member).is_file():
                raise self._damaged(f"it lacks {member}")
            with (self.path / member).open("rb") as file:
                yield file
            return
        try:
            with tarfile.open(self.path) as tar:  # opened each time, as threads share the bundle
                named = (m for m in tar if m.isreg() and posixpath.normpath(m.name) == member)
                if not (found := next(named, None)) or not (content := tar.extractfile(found)):
                    raise self._damaged(f"it lacks {member}")
                yield content
        except (tarfile.TarError, EOFError) as error:
            raise self._damaged("it is cut short, or is not a tar file") from error

    def check_host(self, host: Host) -> None:
        arch, python = self.contents.arch, self.contents.python
        if arch != host.arch or python not in (None, host.python):
            made_for = f"linux-{arch}" + (f", Python {python}" if python else "")
            instead = f", or give --python {python} here" if arch == host.arch else ""
            raise BootstrapError(
                f"the bundle {self.path} is for {made_for}, not for {host}",
                f"Make one with `triton-riscv bundle --host {host.arch} --python {host.python}`"
                f"{instead}.",
            )

    def copy(self, file: LockedFile, destination: Path) -> bool:
        """Tells whether the bundle has the file. A copy with another digest is an error."""
        if not (member := self.contents.members.get(file.sha256)):
            return False
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._open(member) as content, destination.open("wb") as output:
                shutil.copyfileobj(content, output, 2**20)
            if (actual := files.file_digest(destination)) != file.sha256:
                raise self._damaged(
                    f"sha256 mismatch for {file.filename}: expected {file.sha256}, got {actual}"
                )
        except BootstrapError:
            destination.unlink(missing_ok=True)
            raise
        return True

    def holds_result(self, name: str, key: str) -> bool:
        return name in self.contents.results and self.contents.results[name].key == key

    def copy_result(self, name: str, folder: Path) -> Path:
        """Returns the result's archive."""
        sha256, archive = self.contents.results[name].sha256, folder / f"{name}.tar.gz"
        if not self.copy(LockedFile("archive", name, "", archive.name, None, sha256), archive):
            raise self._damaged(f"it lacks {archive.name}")
        return archive

    def copy_installers(self, folder: Path) -> Path:
        for file in self.contents.installers:
            self.copy(file, folder / file.filename)
        return folder

    def completed_entry(
        self, ours: Entry | None, name: str, request: object, host: Host
    ) -> Entry | None:
        """The lock's entry, if any, with the digests that were recorded for the bundle."""
        theirs = self.contents.pins.get(name)
        if theirs is None or theirs.request != request or theirs.lacking():
            return ours
        if ours is None:
            return theirs
        for requirement in wheels.select(ours, host)[1]:
            ours.files += wheels.select(
                Entry(ours.request, [str(requirement)], theirs.files), host
            )[0]
        ours.files = list(dict.fromkeys(ours.files))
        return ours

    def supply_commit(self, commit: str, tree: Path) -> None:
        """Gives `tree` the objects of a commit and its submodules, so that no fetch is needed."""
        if commit not in self.contents.commits:
            return
        for path, pinned in {".": commit, **self.contents.commits[commit]}.items():
            with self._open(pack_member(pinned)) as pack:
                if not git_objects.import_pack(tree / path, pinned, pack):
                    raise self._damaged(f"{pack_member(pinned)} does not hold that commit")
