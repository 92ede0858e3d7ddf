"""Finds all that a module holds: in submodules, containers and plain objects, at any depth."""

import collections
import contextlib
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

_CONTAINERS = (dict, list, collections.deque)
_REGISTRIES = ("_parameters", "_buffers", "_modules")
# Their objects, such as loggers and graphs, hold much, but none of a model's state.
_CLOSED_PACKAGES = sys.stdlib_module_names | {"torch", "triton", "numpy"}


class Attribute(NamedTuple):
    value: object
    assign: Callable[[object], None]


def attributes_of(module: torch.nn.Module) -> dict[str, Attribute]:
    """Each value that holds no others, by an expression such as `self.cell.history[0]`."""
    found: dict[str, Attribute] = {}
    for entries in _walk(module):
        found |= {path: each for path, each in entries.items.items() if not _opened(each.value)}
    return found


@contextlib.contextmanager
def restoring(module: torch.nn.Module) -> Iterator[None]:
    """Undoes each assignment to the module and its parts, but no change of a tensor's elements."""
    saved = [(entries.container, entries.container.copy()) for entries in _walk(module)]
    try:
        yield
    finally:
        for container, content in saved:
            if isinstance(container, dict):
                for key in container.keys() - content.keys():
                    del container[key]
                for key, value in content.items():
                    if key not in container or container[key] is not value:
                        container[key] = value
            elif [*map(id, container)] != [*map(id, content)]:
                container.clear()
                container.extend(content)


class _Entries(NamedTuple):
    container: Any
    items: dict[str, Attribute]


def _walk(module: torch.nn.Module) -> Iterator[_Entries]:
    """Visits each container once, by its shortest path."""
    pending, seen = collections.deque([("self", module)]), set()
    while pending:
        path, holder = pending.popleft()
        for container in _opened(holder):
            if id(container) in seen:
                continue
            seen.add(id(container))
            items: dict[str, Attribute] = {}
            for key in container if isinstance(container, dict) else range(len(container)):
                if container is not holder and key in _REGISTRIES:
                    continue
                step = f"[{key!r}]" if container is holder else f".{key}"
                read = functools.partial(container.__getitem__, key)
                items |= _in_tuples(
                    path + step, read, functools.partial(container.__setitem__, key)
                )
            yield _Entries(container, items)
            pending.extend((name, each.value) for name, each in items.items())


def _opened(value: Any) -> list[Any]:
    """The containers in which the value keeps others."""
    if isinstance(value, torch.nn.Module):
        return [*(vars(value)[name] for name in _REGISTRIES), vars(value)]
    if isinstance(value, _CONTAINERS):
        return [value]
    if isinstance(value, torch.Tensor | type) or not hasattr(value, "__dict__"):
        return []
    is_closed = type(value).__module__.partition(".")[0] in _CLOSED_PACKAGES
    return [] if is_closed and not isinstance(value, types.SimpleNamespace) else [vars(value)]


def _in_tuples(
    path: str, read: Callable[[], Any], assign: Callable[[object], None]
) -> dict[str, Attribute]:
    """An assignment to an item of a tuple makes a new tuple."""
    if not isinstance(read(), tuple):
        return {path: Attribute(read(), assign)}

    def read_item(index: int) -> object:
        return read()[index]

    def assign_item(index: int, value: object) -> None:
        old = read()
        make = getattr(old, "_make", type(old))
        assign(make([*old[:index], value, *old[index + 1 :]]))

    found: dict[str, Attribute] = {}
    for index in range(len(read())):
        item = functools.partial(read_item, index), functools.partial(assign_item, index)
        found |= _in_tuples(f"{path}[{index}]", *item)
    return found
