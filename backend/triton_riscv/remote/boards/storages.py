"""The memory that a launch on a board may touch: its tensors' storages, found by their objects."""

import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...system.spans import span, strided_span

Words = NDArray[np.uint64]

_LOWEST_ADDRESS, _HIGHEST_ADDRESS = 1 << 16, 1 << 57


class Storage(NamedTuple):
    start: int
    stop: int
    may_hold_pointers: bool
    """Whether its elements are 64-bit integers."""
    owner: object
    """Keeps it alive."""

    def words(self) -> Words:
        start = self.start + -self.start % 8
        return bytes_at(start, start + max(self.stop - start, 0) // 8 * 8).view(np.uint64)


def bytes_at(start: int, stop: int) -> NDArray[np.uint8]:
    """This process's memory, without a copy."""
    interface = {"data": (start, False), "shape": (stop - start,), "typestr": "|u1", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def storage_of(value: Any) -> Storage | None:
    """All the memory that `value` is a view of, as a kernel may reach it all from there."""
    is_wide = str(getattr(value, "dtype", "")).endswith("int64")
    while not hasattr(value, "untyped_storage") and hasattr(value, "data_ptr"):
        # `triton.reinterpret` keeps its tensor as `base`, and `from_numpy` its array as `data`.
        inner = getattr(value, "base", getattr(value, "data", None))
        if not (hasattr(inner, "data_ptr") or isinstance(inner, np.ndarray)):
            break
        value = inner
    if hasattr(value, "untyped_storage"):
        value = value.untyped_storage()
        start, length = value.data_ptr(), value.nbytes()
    elif isinstance(value, np.ndarray):
        start, length = _array_span(value)
    else:
        start, length = span(value)
    return Storage(start, start + length, is_wide, value) if start and length else None


def with_pointed_to(storages: Iterable[Storage], scalars: Words) -> list[Storage]:
    """Adds each live tensor that a scalar or a 64-bit element points into, and so on from there."""
    found, live = list(storages), None
    unseen = [scalars, *(storage.words() for storage in found if storage.may_hold_pointers)]
    while unseen and (loose := loose_addresses(np.concatenate(unseen), found)).size:
        live = list(_live_storages()) if live is None else live
        first = np.searchsorted(loose, np.array([s.start for s in live], np.uint64))
        last = np.searchsorted(loose, np.array([s.stop for s in live], np.uint64), "right")
        # Every view of a storage is live, and one of them may be of 64-bit integers.
        hits = {live[index][:3]: live[index] for index in np.flatnonzero(last > first)}.values()
        found += hits
        unseen = [storage.words() for storage in hits if storage.may_hold_pointers]
    return found


def loose_addresses(words: Words, storages: Iterable[Storage]) -> Words:
    """The words that could be addresses and are in none of the storages, in order."""
    words = np.sort(words[(words >= _LOWEST_ADDRESS) & (words < _HIGHEST_ADDRESS)])
    is_loose = np.ones(words.size, bool)
    for storage in storages:
        first, last = np.searchsorted(words, np.array(storage[:2], np.uint64))
        is_loose[first:last] = False
    return words[is_loose]


def _array_span(array: Any) -> tuple[int, int]:
    while isinstance(base := _base_of(array), np.ndarray):
        array = base
    return strided_span(array.ctypes.data, array.shape, array.strides, array.itemsize)


def _base_of(array: Any) -> Any:
    """`as_strided` puts an object of its own between a view and its base."""
    return array.base if isinstance(array.base, np.ndarray) else getattr(array.base, "base", None)


def _live_storages() -> Iterator[Storage]:
    objects = gc.get_objects()
    # The collector does not track NumPy's arrays, but it knows the containers that hold them.
    objects += gc.get_referents(*(o for o in objects if type(o) in (list, tuple, dict)))
    tensor = getattr(sys.modules.get("torch"), "Tensor", np.ndarray)
    kinds = {kind for kind in set(map(type, objects)) if issubclass(kind, np.ndarray | tensor)}
    for value in objects:
        if type(value) in kinds:
            with suppress(RuntimeError):  # a sparse or fake tensor has no storage
                if getattr(value, "is_cpu", True) and (storage := storage_of(value)):
                    yield storage
