"""Loads the libraries of this package's extension modules that the system lacks.

Debian's files name no folder for those, and the loader's own path is fixed once Python has started.
"""

import ctypes
import json
from pathlib import Path

_PACKAGE = Path(__file__).parent
_LIBRARIES = _PACKAGE.parents[1] / "lib"
_FILES = json.loads((_LIBRARIES / "names.json").read_bytes())


def _load(library: Path) -> None:
    tried = set()
    while True:
        try:
            ctypes.CDLL(str(library))
            return
        except OSError as error:
            missing = str(error).partition(":")[0]
            if missing in tried or missing not in _FILES:
                raise
            tried.add(missing)
            _load(_LIBRARIES / _FILES[missing])


for _module in sorted(_PACKAGE.glob("*.so")):
    _load(_module)
