"""The C files that the tasks share, and how each describes its model to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...folder import RUN, Task
from ...tokenizer.tables import Tables

LIBRARY = "model"
PLAN = f"&{LIBRARY}_plan"
TEXT_FILES = ("text/**/*.c", "libraries/utf8proc.c")
INPUT_FILES = ("programs/io/input.c", "libraries/utf8proc.c")
JSON_FILES = ("programs/io/messages.c", "libraries/yyjson.c")
SERVER_FILES = (
    *(f"programs/serve/{name}.c" for name in ("main", "access", "queue", "body", "reply")),
    *("libraries/civetweb.c", *INPUT_FILES, *JSON_FILES),
)


def c_task(
    models: Mapping[str, str],
    tables: Tables,
    *,
    programs: Mapping[str, Sequence[str]],
    library_files: Sequence[str],
    headers: Sequence[str],
    inner_header: str,
    vector_files: Sequence[str | Path] = (),
) -> Task:
    """`models` are initialisers by kind: that of "llm" defines the `triton_riscv_llm model_llm`.

    The programs know it as `this_llm`.
    """
    declarations = "".join(f"extern const triton_riscv_{k} {LIBRARY}_{k};\n" for k in models)
    definitions = (f"const triton_riscv_{k} {LIBRARY}_{k} = {v};\n" for k, v in models.items())
    pointers = (f"const triton_riscv_{k} *const this_{k} = &{LIBRARY}_{k};\n" for k in models)
    return Task(
        programs={**RUN, **programs},
        library_files=library_files,
        vector_files=vector_files,
        headers=headers,
        declarations=f"\n/* The model, for the calls above. */\n{declarations}",
        tables=f'#include "{inner_header}"\nextern const struct plan {LIBRARY}_plan;\n'
        f"{tables.declarations()}{''.join(definitions)}",
        data=tables.files,
        program_source=f'#include "{headers[-1]}"\n{declarations}{"".join(pointers)}',
    )
