"""The events with which `do_bench` and the autotuner time launches."""

import time

from ..remote.boards import clock

_padding = 0.0


class Event:
    """Launches are synchronous, so this reads a clock: the board's, if kernels ran on one."""

    def __init__(self, enable_timing: bool = True) -> None:
        self._board, self._padding, self._seconds = clock.read(), 0.0, 0.0

    def record(self, stream: object = None) -> None:
        self._board, self._padding, self._seconds = clock.read(), _padding, time.perf_counter()

    def synchronize(self) -> None:
        pass

    def elapsed_time(self, end: "Event") -> float:
        if end._board.launches == self._board.launches:
            return (end._seconds - self._seconds) * 1000
        return (end._board.seconds - self._board.seconds + end._padding - self._padding) * 1000


class Pace:
    """Stands in for the buffer with which `do_bench` flushes a GPU's cache before each call.

    It counts flushes when it works out how many calls fit its time, but not when it times them. So
    a flush that takes as long as the last call did here keeps it from making thousands of round
    trips to a board for a kernel of microseconds.
    """

    def __init__(self) -> None:
        self._last = time.perf_counter()

    def flush(self) -> None:
        global _padding
        now = time.perf_counter()
        _padding, self._last = _padding + now - self._last, now
