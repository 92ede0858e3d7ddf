"""The arguments of our QEMU plugin, which counts and models cycles (backend/runtime/plugin)."""

from pathlib import Path

from ...system.core import Core
from ...tools import installed_tools

_OF_THE_BOARD = ("cores", "matrix_cores")


def plugin_file() -> Path:
    return installed_tools().runtime(cross=False) / "lib/libtriton_riscv_count.so"


def plugin_option(vlen: int, core: Core | None = None, **fields: object) -> str:
    """A value for QEMU_PLUGIN. With a core, it models that core's cycles too."""
    fields = {"file": plugin_file(), "vlen": vlen, **fields}
    if core:
        figures = core.figures | {"vlen": [vlen]}
        for path in sorted(figures.keys() - _OF_THE_BOARD):
            fields[f"core.{path}"] = ":".join(map(str, map(float, figures[path])))
    # In QEMU's options, a comma is written twice.
    return ",".join(f"{key}={str(value).replace(',', ',,')}" for key, value in fields.items())
