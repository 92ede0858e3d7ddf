"""`triton-riscv inspect`: what an export holds."""

import argparse
import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..export.files import INDEX_SUFFIX, WEIGHTS
from ..export.plan.printer import format_index
from ..export.plan.schema import VERSION, Index


def _find_index(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = sorted(path.glob(f"*{INDEX_SUFFIX}"))
    # A Hugging Face checkpoint has such a file too.
    found = [each for each in found if each.name.count(".") == INDEX_SUFFIX.count(".")]
    if len(found) > 1:
        raise InputError(f"{path} has several indices; name one: {', '.join(map(str, found))}")
    if not found and (path / WEIGHTS).exists():
        raise InputError(f"{path} has no index, as exports before 0.3.0 had none; export it again")
    if not found:
        raise InputError(f"{path} holds no export: it has no file NAME{INDEX_SUFFIX}")
    return found[0]


def _describe(file: Path, *, as_json: bool) -> str:
    try:
        index: Index = json.loads(file.read_bytes())
        if index["version"] != VERSION:
            raise InputError(
                f"{file} has the format version {index['version']}, but we read {VERSION}"
            )
        text = format_index(index)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{file} is not the index of an export, or is damaged") from None
    return json.dumps(index, indent=2) + "\n" if as_json else text


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="triton-riscv inspect",
        description="Show an export's weights, state, functions, buffers and launches.",
        allow_abbrev=False,
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the export, or its index")
    parser.add_argument("--json", action="store_true", help="print the same as JSON")
    options = parser.parse_args(argv)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the listing is long, and often goes to `head`
    try:
        print(_describe(_find_index(options.folder), as_json=options.json), end="", flush=True)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
