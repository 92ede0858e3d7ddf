"""The C libraries that the programs of a task are built on. Bootstrap fetches their sources."""

from pathlib import Path

from ..errors import SettingError
from ..tools import installed_tools

HEADER_FOLDERS = {
    "civetweb": ("include", "src"),
    "lodepng": (".",),
    "miniaudio": (".",),
    "speexdsp": ("include/speex", "libspeexdsp"),
    "stb": (".",),
    "utf8proc": (".",),
    "yyjson": ("src",),
}
"""By component. backend/runtime/libraries has a file for each, which configures and includes it."""


def include_flags() -> list[str]:
    tools = installed_tools()
    if missing := [name for name in HEADER_FOLDERS if not tools.entries.get(name)]:
        raise SettingError(
            f"an export's programs need the C library {missing[0]}; run `triton-riscv bootstrap "
            "--with transformers`"
        )
    return [
        f"-isystem{Path(tools.path(name), folder)}"
        for name, folders in HEADER_FOLDERS.items()
        for folder in folders
    ]
