"""The C libraries that the programs of a task are built on. Bootstrap fetches their sources."""

from pathlib import Path

from ..errors import SettingError
from ..tools import installed_tools

HEADER_FOLDERS = {
    "civetweb": ("include", "src"),
    "libjpeg-turbo": (".",),
    "lodepng": (".",),
    "miniaudio": (".",),
    "pillow-resample": ("src/libImaging",),
    "speexdsp": ("include/speex", "libspeexdsp"),
    "utf8proc": (".",),
    "yyjson": ("src",),
}
"""By component. backend/runtime/libraries configures each, and includes its source."""

_JPEG_DECODER = (
    *("jaricom", "jcomapi", "jdapimin", "jdapistd", "jdarith", "jdatasrc", "jdcoefct", "jdcolor"),
    *("jddctmgr", "jdhuff", "jdinput", "jdmainct", "jdmarker", "jdmaster", "jdmerge", "jdphuff"),
    *("jdpostct", "jdsample", "jerror", "jidctflt", "jidctfst", "jidctint", "jidctred", "jmemmgr"),
    *("jmemnobs", "jquant1", "jquant2", "jsimd_none", "jutils"),
)


def include_flags() -> list[str]:
    tools = installed_tools()
    if missing := [name for name in HEADER_FOLDERS if not tools.entries.get(name)]:
        raise SettingError(
            f"an export's programs need the C library {missing[0]}; run `triton-riscv bootstrap "
            "--with transformers`"
        )
    folders = [tools.path(name) / each for name, own in HEADER_FOLDERS.items() for each in own]
    folders.append(tools.runtime(cross=False) / "src/export/libraries/config")
    return [f"-isystem{folder}" for folder in folders]


def jpeg_decoder() -> list[Path]:
    """Its files cannot be included in one, as their private names clash."""
    return [installed_tools().path("libjpeg-turbo") / f"{name}.c" for name in _JPEG_DECODER]
