"""Output files appear whole or not at all.

They are written in a hidden folder beside their place, and then renamed. Its process holds a lock
on that folder, so one that nobody has locked was left by a process that was killed.
"""

import errno
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import InputError

_PREFIX = ".triton-riscv-partial-"
_RELEASED_NAME = re.compile(r"\.triton-riscv-\w{8}")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `output` if all goes well."""
    refuse_irregular(output)
    final = Path(os.path.realpath(output))
    with staging_folder(final.parent, [final.name]) as staging:
        yield staging / final.name
        (staging / final.name).replace(final)


def refuse_irregular(output: Path) -> None:
    if output.exists() and not output.is_file():
        kind = "a folder" if output.is_dir() else "not a regular file"
        raise InputError(f"the output {output} is {kind}; name a file")


def refuse_link(output: Path) -> None:
    """For a file that belongs with others: what a link leads to may belong with others again."""
    if output.is_symlink():
        raise InputError(
            f"{output} is a symbolic link, which is neither replaced nor written through; "
            "remove it, or choose another place"
        )


@contextmanager
def staging_folder(parent: Path, names: Sequence[str]) -> Iterator[Path]:
    """A hidden folder in `parent`, in which to write the files `names` before they are renamed."""
    with ExitStack() as stack:
        try:
            parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(parent, names)
            folder = _new_locked_folder(parent.absolute(), stack)
        except OSError as error:
            raise InputError(f"cannot write {parent / names[0]}: {error.strerror}") from None
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            yield folder
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            raise InputError(f"cannot write in {parent}: {error.strerror}") from None


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _new_locked_folder(parent: Path, stack: ExitStack) -> Path:
    """Until it is locked, another process may take it for an abandoned one."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        with suppress(FileNotFoundError):
            stack.enter_context(_locked(folder))
        if folder.exists():
            return folder


def _remove_abandoned(parent: Path, names: Sequence[str]) -> None:
    for folder in parent.glob(".triton-riscv-*"):
        # It may be in use, or another user's.
        with suppress(OSError), _locked(folder, fcntl.LOCK_NB):
            if folder.name.startswith(_PREFIX) or _is_of_the_first_release(folder, names):
                shutil.rmtree(folder)


def _is_of_the_first_release(folder: Path, names: Sequence[str]) -> bool:
    """A user might choose such a name too. Ours held one output, or a linker's draft of it."""
    outputs = {re.sub(r"\.te?mp.*", "", entry) for entry in os.listdir(folder)}
    return bool(_RELEASED_NAME.fullmatch(folder.name)) and outputs <= set(names)
