"""Output files appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError


@contextmanager
def replacing(output: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `output` if all goes well."""
    if output.exists() and not output.is_file():
        kind = "a folder" if output.is_dir() else "not a regular file"
        raise InputError(f"the output {output} is {kind}; name a file")
    try:
        final = output.resolve()
        final.parent.mkdir(parents=True, exist_ok=True)
        aside = tempfile.TemporaryDirectory(prefix=".triton-riscv-", dir=final.parent)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    with aside as folder:
        yield Path(folder, final.name)
        Path(folder, final.name).replace(final)
