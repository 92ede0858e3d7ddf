"""Says on stderr what a long `torch.compile` is doing. A quick one says nothing."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import triton


@dataclass
class _Totals:
    """Of graphs that follow each other closely, such as those of a model with graph breaks."""

    next_line: float
    seconds: float = 0
    kernels: int = 0
    last_end: float = field(default_factory=time.monotonic)


class Progress:
    """The first line comes after `quiet` seconds. The gaps then double, up to `longest_gap`."""

    def __init__(self, quiet: float = 10, longest_gap: float = 60) -> None:
        self._quiet, self._longest_gap = quiet, longest_gap
        self._totals = _Totals(quiet)
        self._activity = ""
        self._owner = threading.RLock()

    @contextlib.contextmanager
    def doing(self, activity: str) -> Iterator[None]:
        """Activities may nest. While one thread's are shown, another's are not."""
        with contextlib.ExitStack() as stack:
            if self._owner.acquire(blocking=False):
                stack.callback(self._owner.release)
                stack.callback(setattr, self, "_activity", self._activity)
                is_outermost, self._activity = not self._activity, activity
                if is_outermost:
                    stack.enter_context(self._reporting())
            yield

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        if time.monotonic() - self._totals.last_end > self._longest_gap:
            self._totals = _Totals(self._quiet)
        start, done = time.monotonic() - self._totals.seconds, threading.Event()
        # Torch gives no sign of life for many seconds, so a thread keeps the time.
        reporter = threading.Thread(target=self._report_until, args=(done, start), daemon=True)
        reporter.start()
        triton.knobs.runtime.kernel_load_end_hook.add(self._count_kernel)
        try:
            yield
        finally:
            triton.knobs.runtime.kernel_load_end_hook.remove(self._count_kernel)
            done.set()
            reporter.join()
            self._totals.last_end = time.monotonic()
            self._totals.seconds = self._totals.last_end - start

    def _report_until(self, done: threading.Event, start: float) -> None:
        totals = self._totals
        while not done.wait(start + totals.next_line - time.monotonic()):
            seconds = time.monotonic() - start
            totals.next_line = seconds + min(seconds, self._longest_gap)
            so_far = f"compiling for {seconds:.0f} s, {totals.kernels} kernels ready"
            print(f"triton_riscv: {so_far}; now {self._activity}", file=sys.stderr, flush=True)

    def _count_kernel(self, *_: object) -> None:
        self._totals.kernels += 1
