"""Triton's environment variables."""

import os
from collections.abc import Callable
from typing import TypeVar

Default = TypeVar("Default")

# Each launch reads a few, and for one that is not set os.environ.get takes longer than a launch.
_lookup: Callable[[bytes], bytes | None] = getattr(os.environ, "_data", os.environb).get
# The rest of what changes the code is among a kernel's options or in the backend's own key.
_CHANGE_CODE = ("TRITON_DISABLE_LINE_INFO", "TRITON_F32_DEFAULT", "USE_IR_LOC")


def getenv(name: str, default: str | None = None) -> str | None:
    value = _lookup(name.encode())
    return default if value is None else os.fsdecode(value)


def getenv_bool(name: str, default: Default) -> bool | Default:
    value = _lookup(name.encode())
    return default if value is None else value.lower() in (b"1", b"y", b"yes", b"on", b"true")


def get_cache_invalidating_env_vars() -> dict[str, str]:
    return {name: value for name in _CHANGE_CODE if (value := getenv(name))}
