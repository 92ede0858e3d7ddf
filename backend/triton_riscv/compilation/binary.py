"""A linked kernel, and the file from which it is loaded."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DeviceAssertionError, LaunchError

_METADATA = (
    *("name", "symbol", "arena_bytes", "march", "remote"),
    *("prints", "converts_pointers", "checks_bounds"),
)
_ASSERTION_FAILED, _OUT_OF_BOUNDS, _TOO_MANY_WAIT = 1, 5, 6  # of triton_riscv_status


@dataclass(frozen=True, eq=False)
class Binary:
    name: str
    symbol: str
    arena_bytes: int
    code: bytes
    march: str | None
    """The ISA, if it is RISC-V code."""
    remote: bool
    """Whether it runs in a guest, and not in this process."""
    prints: bool
    converts_pointers: bool = True
    """Whether it may take an integer or loaded value for an address, or the reverse."""
    folder: Path | None = None
    """Where to keep the file, for debuggers and profilers. Without one, it goes once loaded."""
    checks_bounds: bool = False
    """Whether it needs a table of storages after its arguments."""

    def metadata(self) -> dict[str, Any]:
        """What Triton keeps in its cache beside the code."""
        return {name: getattr(self, name) for name in _METADATA}

    @classmethod
    def from_metadata(cls, metadata: Any, code: bytes, folder: Path | None) -> "Binary":
        return cls(code=code, folder=folder, **{n: getattr(metadata, n) for n in _METADATA})

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        # The loader takes two libraries with one path for the same, so the content names the file.
        name = f"{self.name[:150]}.{hashlib.sha256(self.code).hexdigest()[:32]}.so"
        if self.folder and self._is_in(self.folder / name):
            yield self.folder / name
            return
        keep = self.folder if self.folder and os.access(self.folder, os.W_OK) else None
        with tempfile.TemporaryDirectory(prefix="triton-riscv-", dir=keep) as temporary:
            file = Path(temporary, name)
            file.write_bytes(self.code)
            yield file.replace(keep / name) if keep else file

    def _is_in(self, file: Path) -> bool:
        try:
            return file.read_bytes() == self.code
        except OSError:
            return False

    def failure(self, status: int, cause: bytes) -> LaunchError:
        """The error for a status of `triton_riscv_launch`."""
        text = cause.decode(errors="replace")
        if status == _ASSERTION_FAILED:
            return DeviceAssertionError(f"device_assert failed in kernel {self.name}, {text}")
        if status == _OUT_OF_BOUNDS:
            return LaunchError(f"out of bounds in kernel {self.name}, {text}")
        if status == _TOO_MANY_WAIT:
            return LaunchError(f"cannot finish kernel {self.name}: {text}")
        return LaunchError(f"cannot launch kernel {self.name}: {text}")
