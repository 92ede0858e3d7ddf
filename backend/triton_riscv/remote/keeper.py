"""Keeps one guest for all threads of this process, from its first launch to the exit."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

from ..compilation.binary import Binary
from ..errors import LaunchError
from .replies import Kind, Reply

_MOST_KERNELS = 2000  # a guest never unloads one, and a process's mappings are limited


class Process(Protocol):
    def is_running(self) -> bool: ...

    def stop(self, *, at_once: bool = False, quiet: bool = False) -> str:
        """Ends the process and says how it ended. Its output is passed on unless `quiet`."""

    def abandon(self) -> None:
        """Lets go of the process without ending it, as a forked child must."""


G = TypeVar("G", bound=Process)


class Keeper(Generic[G]):
    def __init__(self, name: str) -> None:
        self._name = name
        self._begin()
        atexit.register(self._stop_at_exit)
        os.register_at_fork(after_in_child=self._leave_guest_to_parent)

    def _begin(self) -> None:
        self._lock = threading.RLock()  # a signal's handler may run in the middle of a turn
        self._is_busy = False
        self._started_with: object = None
        self.guest: G | None = None
        self.functions: dict[Binary, Reply] = {}  # with its function as value, its entry as address

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            if self._is_busy:
                raise LaunchError(f"a signal's handler cannot use {self._name} during a launch")
            try:
                self._is_busy = True
                yield
            finally:
                self._is_busy = False

    def guest_for(self, wanted: object, start: Callable[[], G]) -> G:
        """The one that runs, unless it was started with other settings or is worn out."""
        if self.guest and (
            self._started_with != wanted
            or len(self.functions) > _MOST_KERNELS
            or not self.guest.is_running()
        ):
            self.stop()
        if not self.guest:
            self.guest, self._started_with = start(), wanted
        return self.guest

    def loaded(self, binary: Binary, load: Callable[[], Reply]) -> Reply:
        """The guest's answer to `load`, which it is asked only once."""
        reply = self.functions.get(binary) or load()
        if reply.kind == Kind.NOT_LOADED:
            cause = reply.text.decode(errors="replace")
            raise LaunchError(f"cannot load kernel {binary.name}: {cause}")
        if reply.kind == Kind.LOADED:
            self.functions[binary] = reply
        return reply

    def stop(self, *, at_once: bool = False, quiet: bool = False) -> str:
        guest, self.guest, self.functions = self.guest, None, {}
        return guest.stop(at_once=at_once, quiet=quiet) if guest else ""

    def _stop_at_exit(self) -> None:
        if self._lock.acquire(blocking=False):  # else a daemon thread is launching
            try:
                self.stop()
            finally:
                self._lock.release()

    def _leave_guest_to_parent(self) -> None:
        parents = self.guest
        self._begin()
        if parents:
            parents.abandon()
