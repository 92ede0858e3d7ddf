"""A series is the `*.patch` and `*.diff` files of one folder, in the order of their names."""

import codecs
import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.patching.headers import Layout, in_gits_form
from triton_riscv_bootstrap.patching.scratch import Rejected, touched_paths

SUFFIXES = (".patch", ".diff")
_FIRST_DIFF = re.compile(rb"^(diff |--- \S.*\n\+\+\+ )", re.MULTILINE)


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes
    enabled: bool = True

    @classmethod
    def read(cls, path: Path) -> "Patch":
        text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        # Git ends this line with LF even for a CRLF file, so a CR here came from an editor.
        if re.search(rb"^\+\+\+ .*\r$", text, re.MULTILINE):
            text = text.replace(b"\r\n", b"\n")
        return cls(path.name, text if text.endswith(b"\n") else text + b"\n")

    def placed(self, layout: Layout) -> "Patch":
        """The same patch, naming its files as they are in a tree of that layout."""
        text = in_gits_form(self.name, self.text, layout)
        return self if text == self.text else Patch(self.name, text, self.enabled)

    @property
    def description(self) -> bytes:
        found = _FIRST_DIFF.search(self.text)
        return self.text[: found.start()] if found else self.text

    @property
    def opt_in(self) -> bool:
        return re.search(rb"^Opt-In:", self.description, re.MULTILINE | re.IGNORECASE) is not None

    @cached_property
    def paths(self) -> tuple[str, ...]:
        paths = touched_paths(self.text)
        if isinstance(paths, Rejected):
            raise BootstrapError(
                f"{self.name} is not a valid patch: {paths.reasons[0]}",
                "write it with `git diff`, `git format-patch` or `triton-riscv patch export`",
            )
        for path in map(PurePosixPath, paths):
            if path.is_absolute() or {"..", ".git"} & set(path.parts):
                raise BootstrapError(
                    f"{self.name} changes {path}, which is outside the tree",
                    "name files from the root of the component's source",
                )
        if re.search(rb"^(new file |new |index \S+ )(mode )?1[26]0000$", self.text, re.MULTILINE):
            raise BootstrapError(
                f"{self.name} changes a symbolic link or a submodule's commit",
                "keep to regular files in patches",
            )
        return paths

    def is_called(self, name: str) -> bool:
        return name in (self.name, Path(self.name).stem, self.name.partition("-")[0])


def patch_files(folder: Path) -> list[Path]:
    """Not hidden ones, which editors and macOS leave."""
    named = (path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return sorted(filter(Path.is_file, named))


def load_series(folder: Path, opted_in: Collection[str] = ()) -> list[Patch]:
    """The patches in `folder`. One with an `Opt-In:` line is disabled unless it is named."""
    patches = [Patch.read(path) for path in patch_files(folder)]
    for name in opted_in:
        if not any(patch.is_called(name) for patch in patches):
            choices = ", ".join(patch.name for patch in patches if patch.opt_in) or "none"
            raise BootstrapError(f"{folder} has no patch {name}", f"opt-in patches: {choices}")
    return [
        Patch(patch.name, patch.text, not patch.opt_in or any(map(patch.is_called, opted_in)))
        for patch in patches
    ]


def series_digests(series: list[Patch]) -> dict[str, str]:
    """What a component's key needs to know of its series."""
    return {patch.name: hashlib.sha256(patch.text).hexdigest() for patch in series if patch.enabled}
