"""A folder to patch, its unpatched text, and the record of what was applied to it."""

import fcntl
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching.headers import Layout
from triton_riscv_bootstrap.patching.scratch import File, Files, git, git_output, split_paths
from triton_riscv_bootstrap.patching.series import Patch

_FORMAT = 1
_STATE = ".triton-riscv-patches"
_LARGE = 256 * 1024
_NOT_SOURCE = {_STATE, ".git", "__pycache__"}
# New files that builds and editors leave, whether or not a `.gitignore` says so.
_LITTER = ("/build/", "/dist/", "*.egg-info/", "*.orig", "*.rej", "*~", ".*.sw?", ".*.patching")


class Tree:
    """`root` holds the files that the patches name under `prefix`.

    An installed package is such a part of its source: `site-packages/triton` is `python/triton/`.
    The unpatched text is HEAD in a git checkout. A plain folder has no such memory, so a copy is
    taken when it is first patched; a different `origin` (a wheel's digest, say) takes it anew.
    """

    def __init__(self, root: Path, prefix: str = "", origin: str = "") -> None:
        if not root.is_dir():
            raise BootstrapError(f"{root} is not a folder", "run `triton-riscv bootstrap` first")
        self.root, self.prefix, self.origin = root.resolve(), prefix, origin
        self.is_git = self._is_checkout(self.root)

    @staticmethod
    def _is_checkout(folder: Path) -> bool:
        if not (folder / ".git").exists():
            return False
        done = git(folder, "rev-parse", "--verify", "--quiet", "HEAD")
        if done.returncode > 1:
            git_output(folder, "rev-parse", "HEAD")  # raises with git's own reason
        return done.returncode == 0

    @cached_property
    def _state(self) -> Path:
        if not self.is_git:
            return self.root / _STATE
        folder = git_output(self.root, "rev-parse", "--absolute-git-dir")
        return Path(os.fsdecode(folder).removesuffix("\n")) / _STATE.lstrip(".")

    def place(self, series: list[Patch]) -> list[Patch]:
        """The series, with each patch naming the files of this tree that it means."""
        placed: list[Patch] = []

        def has_file(name: str) -> bool:
            is_patched = any(patch.enabled and name in patch.paths for patch in placed)
            return is_patched or (
                name.startswith(self.prefix) and bool(self.original([name])[name])
            )

        def has_folder(name: str) -> bool:
            return name.startswith(self.prefix) and self.path(name).is_dir()

        for patch in series:
            placed.append(patch.placed(Layout(self.root.name, has_file, has_folder)))
        return placed

    def holds(self, patch: Patch) -> bool:
        return all(path.startswith(self.prefix) for path in patch.paths)

    def path(self, name: str) -> Path:
        path = self.root / name.removeprefix(self.prefix)
        if not path.parent.resolve().is_relative_to(self.root):
            raise BootstrapError(
                f"{name} is reached through a link that leaves {self.root}",
                "replace the link with a real folder",
            )
        return path

    def read(self, names: Iterable[str]) -> Files:
        return {name: File.read(self.path(name)) for name in names}

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self._state.mkdir(exist_ok=True)
            with (self._state / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.is_git and not self._has_copy():
                    self._take_copy()
                yield
        except OSError as error:
            raise BootstrapError(
                f"cannot patch {self.root}: {error}",
                "check the permissions and the free space there, then try again",
            ) from error

    # The record.

    @property
    def is_managed(self) -> bool:
        """Whether a series, even an empty one, was ever applied here."""
        return (self._state / "applied.json").exists()

    def recorded(self) -> list[Patch]:
        path = self._state / "applied.json"
        if not path.exists() or not (self.is_git or self._has_copy()):
            return []
        try:
            record = json.loads(path.read_bytes())
            if record["format"] != _FORMAT:
                raise ValueError(f"its format is {record['format']}, and ours is {_FORMAT}")
            return [Patch(name, os.fsencode(text)) for name, text in record["patches"]]
        except (ValueError, KeyError, TypeError) as error:
            raise BootstrapError(
                f"cannot read {path}: {error}", "update triton-riscv, or delete that file"
            ) from error

    def record(self, patches: list[Patch]) -> None:
        texts = [(patch.name, os.fsdecode(patch.text)) for patch in patches]
        content = json.dumps({"format": _FORMAT, "patches": texts}, indent=1).encode()
        path = self._state / "applied.json"
        if File.read(path) != File(content):
            replace_files({path: File(content)})

    def keep(self, name: str, content: bytes) -> Path:
        replace_files({self._state / name: File(content)})
        return self._state / name

    # The unpatched text.

    def original(self, names: Iterable[str]) -> Files:
        if self.is_git:
            return {name: self._committed(self.path(name)) for name in names}
        if not self._has_copy():
            return self.read(names)
        with zipfile.ZipFile(self._state / "original.zip") as copy:
            return {name: self._copied(copy, name) for name in names}

    def changed(self) -> list[str]:
        """The files that differ from their unpatched text, less what `.gitignore` files hide."""
        untracked = ["ls-files", "-z", "--others", "--exclude-standard"]
        untracked += [f"--exclude={pattern}" for pattern in _LITTER]
        if self.is_git:
            modified = ("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules", "HEAD")
            paths = split_paths(
                git_output(self.root, *modified) + git_output(self.root, *untracked)
            )
            return sorted(self.prefix + path for path in paths if self._is_source(path))
        if not self._has_copy():
            return []
        with tempfile.TemporaryDirectory() as empty:
            git_output(Path(empty), "init", "--quiet", "--bare", "--template=")
            listing = git_output(self.root, f"--git-dir={empty}", "--work-tree=.", *untracked)
        with zipfile.ZipFile(self._state / "original.zip") as copy:
            names = {self.prefix + path for path in split_paths(listing) if self._is_source(path)}
            names -= {entry.filename for entry in copy.infolist() if entry.comment}
            names |= {entry.filename for entry in copy.infolist() if not entry.comment}
            return sorted(n for n in names if File.read(self.path(n)) != self._copied(copy, n))

    def _is_source(self, relative: str) -> bool:
        path = self.root / relative
        return not (_NOT_SOURCE & set(Path(relative).parts) or path.is_symlink() or path.is_dir())

    def _committed(self, path: Path) -> File | None:
        # A file in a submodule is in that repository's HEAD.
        owner = next(folder for folder in path.parents if (folder / ".git").exists())
        name = str(path.relative_to(owner))
        entry = git_output(owner, "--literal-pathspecs", "ls-tree", "HEAD", "--", name).split()
        if not entry or entry[1] != b"blob":
            return None
        content = git_output(owner, "cat-file", "--filters", f"HEAD:{name}")
        return File(content, entry[0] == b"100755")

    def _has_copy(self) -> bool:
        path = self._state / "original.zip"
        if not zipfile.is_zipfile(path):
            return False
        with zipfile.ZipFile(path) as copy:
            return not self.origin or copy.comment == self.origin.encode()

    def _take_copy(self) -> None:
        (self._state / "applied.json").unlink(missing_ok=True)
        draft = self._state / "original.zip.new"
        with zipfile.ZipFile(draft, "w") as copy:
            copy.comment = self.origin.encode()
            for folder, subfolders, files in os.walk(self.root):
                subfolders[:] = sorted(set(subfolders) - _NOT_SOURCE)
                for path in filter(Path.is_file, (Path(folder, name) for name in sorted(files))):
                    name = self.prefix + str(path.relative_to(self.root))
                    entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
                    entry.comment = b"left out" if _is_large_binary(path) else b""
                    content = b"" if entry.comment else path.read_bytes()
                    copy.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
        draft.replace(self._state / "original.zip")

    def _copied(self, copy: zipfile.ZipFile, name: str) -> File | None:
        try:
            entry = copy.getinfo(name)
        except KeyError:
            return None
        if entry.comment:
            raise BootstrapError(
                f"{name} is a binary file of over {_LARGE // 1024} KiB",
                "patch such a file in a git checkout of the component",
            )
        return File(copy.read(entry), bool(entry.external_attr >> 16 & 0o100))

    def write(self, files: Files) -> None:
        replace_files({self.path(name): file for name, file in files.items()})
        if wrong := [name for name, file in self.read(files).items() if file != files[name]]:
            raise BootstrapError(
                f"after patching, {self.root} does not hold the expected {', '.join(wrong)}",
                "stop whatever else writes to that folder, then try again",
            )


def _is_large_binary(path: Path) -> bool:
    if path.stat().st_size <= _LARGE:
        return False
    with path.open("rb") as stream:
        return b"\0" in stream.read(8192)


def replace_files(files: dict[Path, File | None]) -> None:
    """Write all the new files aside, so that what can fail does before the first is in place."""
    drafts = {path: path.with_name(f".{path.name}.patching") for path in files}
    try:
        for path, file in files.items():
            if path.is_dir():
                raise IsADirectoryError(f"{path} is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(file.content if file else b"")
            if path.exists():
                shutil.copymode(path, drafts[path])
            mode = drafts[path].stat().st_mode & 0o666
            drafts[path].chmod(mode | (mode & 0o444) >> 2 if file and file.executable else mode)
        for path, file in files.items():
            if file:
                drafts[path].replace(path)
            else:
                path.unlink(missing_ok=True)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
