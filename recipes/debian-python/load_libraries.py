"""Loads the libraries of this package's extension modules that the system lacks.

Debian's files name no folder for those, and the loader's own path is fixed once Python has started.
"""

import ctypes
import json
import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
_LIBRARIES = _PACKAGE.parents[1] / "lib"
_FILES = json.loads((_LIBRARIES / "names.json").read_bytes())

# ctypes itself would bind every symbol at once, and some libraries use those of their own users.
_libc = ctypes.CDLL(None)
_dlopen, _dlerror = _libc.dlopen, _libc.dlerror
_dlopen.restype, _dlerror.restype = ctypes.c_void_p, ctypes.c_char_p


def _load(library: Path) -> None:
    tried = set()
    while not _dlopen(os.fsencode(library), os.RTLD_LAZY):
        error = os.fsdecode(_dlerror())
        missing = error.partition(":")[0]
        if missing in tried or missing not in _FILES:
            raise ImportError(f"{_PACKAGE.name} cannot load {library.name}: {error}")
        tried.add(missing)
        _load(_LIBRARIES / _FILES[missing])


for _module in sorted(_PACKAGE.glob("*.so")):
    _load(_module)
