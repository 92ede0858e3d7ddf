"""Writes docs/passes.md from every Passes.td. Run it with the Python of the toolchain."""

import itertools
import json
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triton_riscv.tools import installed_tools

PAGE = Path(__file__).resolve().with_name("passes.md")
INCLUDE = PAGE.parents[1] / "native/include"
# The groups as the pipeline runs them. Any other comes at the end.
ORDER = (
    "FrontEnd",
    *("TritonToLinalg", "Math", "Blocks", "Fusion", "Dot", "Loops", "Vectorize"),
    *("Stock", "ToLLVM"),
)
OPENING = """\
<!-- Made from the Passes.td files by: .venv/bin/python docs/make_passes.py -->
# The compiler's passes

`triton-riscv-opt --PASS FILE` runs one pass, and `--PASS="OPTION=VALUE ..."` sets its options.
[Architecture](architecture.md) says how the groups fit together.

Each "before" is a whole input. If it needs more than the pass's own flag, its first line has the
command. Each "after" is a part of the output, with values renamed and `...` for what is left out.
"""

Record = dict[str, Any]


def read_records(file: Path) -> Record:
    programs = installed_tools().path("llvm_bin")
    folders = [f"-I{programs.parent / 'include'}", f"-I{INCLUDE}"]
    command = [str(programs / "llvm-tblgen"), "--dump-json", *folders, str(file)]
    return dict(json.loads(subprocess.check_output(command)))


def passes_in_order(records: Record) -> list[Record]:
    def line(record: Record) -> int:
        return int(record["!locs"][0].rpartition(":")[2])

    return sorted((records[name] for name in records["!instanceof"]["PassBase"]), key=line)


def option_table(options: list[Record]) -> Iterator[str]:
    yield "| Option | Default | Meaning |\n|---|---|---|"
    for option in options:
        default = option.get("defaultValue") and f"`{option['defaultValue']}`"
        yield f"| `{option['argument']}` | {default or 'none'} | {option['description']} |"


def group_paragraphs(file: Path) -> Iterator[str]:
    yield f"## {file.parent.name}"
    lines = file.read_text("utf-8").splitlines()
    comment = itertools.takewhile(lambda line: line.startswith("//"), lines)
    yield "\n".join(line.removeprefix("//").strip() for line in comment)
    records = read_records(file)
    for record in passes_in_order(records):
        yield f"### `{record['argument']}`"
        yield f"{record['summary']}."
        yield textwrap.dedent(record["description"]).strip()
        if options := [records[option["def"]] for option in record["options"]]:
            yield "\n".join(option_table(options))


def page() -> str:
    def place(file: Path) -> tuple[int, Path]:
        return (*ORDER, file.parent.name).index(file.parent.name), file

    files = sorted(INCLUDE.rglob("Passes.td"), key=place)
    paragraphs = (text for file in files for text in group_paragraphs(file) if text)
    return OPENING + "\n" + "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
