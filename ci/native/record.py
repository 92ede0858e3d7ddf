"""A pytest plugin that writes each test's launches to $LAUNCHES: TTIR, and what reaches it."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import triton

_launches: dict[str, list[dict[str, Any]]] = defaultdict(list)


def _positions(at: tuple[int, ...], kind: Any, constants: Any) -> Iterator[tuple[int, ...]]:
    """Where the run-time values are in an argument, which may be a tuple of tuples."""
    if isinstance(kind, tuple):
        for index, inner in enumerate(kind):
            yield from _positions((*at, index), inner, constants)
    elif kind != "constexpr" and at not in constants:
        yield at


@pytest.fixture(autouse=True)
def recorded(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    launch = triton.JITFunction.run

    def run(function: Any, *arguments: Any, **keywords: Any) -> Any:
        compiled = launch(function, *arguments, **keywords)
        source = compiled.src
        positions = [
            position
            for place, name in enumerate(function.arg_names)
            for position in _positions((place,), source.signature[name], source.constants)
        ]
        entry = {"name": function.__name__, "ttir": compiled.asm["ttir"], "positions": positions}
        _launches[request.node.nodeid].append(entry)
        return compiled

    monkeypatch.setattr(triton.JITFunction, "run", run)


def pytest_sessionfinish() -> None:
    path = Path(os.environ["LAUNCHES"])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(_launches))
