"""What the user has told pip, as pip's own command line reports it."""

import ast
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import cache

from triton_riscv_bootstrap.errors import BootstrapError, redact

# Settings that would silence or narrow pip's answer.
_PLAIN = {f"PIP_{name}": "0" for name in ("QUIET", "USER", "GLOBAL", "SITE")}
_PLAIN |= {"PIP_NO_COLOR": "1", "NO_COLOR": "1", "COLUMNS": "1000", "PYTHONIOENCODING": "utf-8"}
_asking = threading.Lock()


@dataclass(frozen=True)
class PipSettings:
    index: str
    extra_indexes: list[str]
    has_no_index: bool
    find_links: str
    certificates: str | None
    proxy: str | None
    timeout: float


@cache
def read() -> PipSettings:
    listed = dict(re.findall(r"""(?m)^([\w:.-]+)=(['"].*['"])$""", _ask("config", "list")))

    def setting(*names: str) -> str:
        keys = (f"{section}.{name}" for section in (":env:", "install", "global") for name in names)
        return next(filter(None, (ast.literal_eval(listed.get(key, "''")) for key in keys)), "")

    try:
        timeout = float(setting("timeout", "default-timeout") or 0)
    except ValueError as error:
        raise _unreadable(str(error)) from error
    return PipSettings(
        setting("index-url"),
        setting("extra-index-url").split(),
        setting("no-index").lower() in ("1", "y", "yes", "t", "true", "on"),
        setting("find-links"),
        setting("cert") or None,
        setting("proxy") or None,
        timeout,
    )


def indexes() -> list[str]:
    settings = read()
    return [] if settings.has_no_index else [settings.index or _default(), *settings.extra_indexes]


def _default() -> str:
    """Pip's help is the one public place that names it."""
    found = re.search(
        r"(?s)--index-url <.*?default\W+(https?://[^\s)]+)", _ask("install", "--help")
    )
    if not found:
        raise BootstrapError(
            "pip does not say what its default index is",
            "Name one in PIP_INDEX_URL or TRITON_RISCV_MIRROR_PYPI.",
        )
    return found[1]


def _ask(*arguments: str) -> str:
    with _asking:  # parallel downloads all ask at once
        return _answer(*arguments)


@cache
def _answer(*arguments: str) -> str:
    kept = {n: v for n, v in os.environ.items() if n not in ("PYTHONPATH", "FORCE_COLOR")}
    command = [sys.executable, "-P", "-m", "pip", *arguments]
    done = subprocess.run(command, env=kept | _PLAIN, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise _unreadable(" ".join((done.stdout + done.stderr).strip().splitlines()[-3:]))
    return done.stdout


def _unreadable(cause: str) -> BootstrapError:
    return BootstrapError(
        redact(f"pip's configuration cannot be read: {cause}"), "Check it with `pip config debug`."
    )
