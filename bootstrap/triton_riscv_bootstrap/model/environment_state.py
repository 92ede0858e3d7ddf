"""What an environment remembers of its last bootstrap."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.manifest import Kind

STATE_FORMAT = 1
STATE = project.SHARE / "state.json"


@dataclass
class Choices:
    """The user's departures from the manifest. An environment remembers them."""

    added: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    sources: dict[str, Kind] = field(default_factory=dict)

    def __str__(self) -> str:
        flags = [f"--with {name}" for name in self.added]
        flags += [f"--without {name}" for name in self.dropped]
        flags += [f"--source {name}={kind}" for name, kind in self.sources.items()]
        return " ".join(flags)


def read_state(environment: Path) -> dict[str, Any]:
    """What the last successful bootstrap put into an environment; empty if there was none."""
    state: dict[str, Any] = files.read_json(environment / STATE) or {}
    if state and state.get("format") != STATE_FORMAT:
        raise BootstrapError(
            f"{environment} was set up by a newer triton-riscv (format {state.get('format')})",
            "Update triton-riscv, or name another environment in TRITON_VENV.",
        )
    return state
