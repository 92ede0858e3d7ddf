"""Keeps the input on which the compiler failed, with the command that fails on it again."""

import hashlib
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import CompileError
from .switches import kernel_name


@contextmanager
def reproducible(compiler: Path, source: Path, options: Sequence[str]) -> Iterator[None]:
    """Adds a reproducer to any CompileError. This side of the process outlives a crash."""
    try:
        yield
    except CompileError as error:
        content = source.read_bytes()
        digest = hashlib.sha256(content + repr(options).encode()).hexdigest()[:12]
        name = kernel_name(content.decode())
        folder = _cache_folder() / "reproducers" / f"{name}-{digest}"
        kept = folder / f"{name}{source.suffix}"
        command = shlex.join([str(compiler), str(kept), f"--output-dir={folder}/out", *options])
        try:
            folder.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(content)
            (folder / "command").write_bytes(os.fsencode(f"{command}\n"))
        except OSError as refusal:
            error.args = (f"{error}\nCannot keep a reproducer in {folder}: {refusal.strerror}",)
        else:
            cause = str(error).replace(str(source), str(kept)).rstrip()
            error.args = (f"{cause}\nReproducer: {kept}\nReplay it with:\n  {command}",)
        raise


def _cache_folder() -> Path:
    """Triton's, found as it finds it, as compiling from TTIR must work without Triton."""
    home = Path(os.environ.get("TRITON_HOME") or os.path.expanduser("~"))
    return Path(os.environ.get("TRITON_CACHE_DIR") or home / ".triton" / "cache").absolute()
