"""What the user sees, and the full logs behind it."""

import contextlib
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from triton_riscv_bootstrap.errors import BootstrapError, Cancelled, redact

if TYPE_CHECKING:
    from rich.progress import Progress

_KEPT_RUNS = 50
_QUIET_SECONDS = 15  # between progress lines when there is no terminal to draw bars on

Advance = Callable[[float, float | None], None]


class Reporter:
    """One run's console, logs and cancellation, shared by its worker threads."""

    def __init__(self, logs: Path) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.cancelled = threading.Event()
        self._logs = logs
        self._folder: Path | None = None
        self._bars: Progress | None = None
        self._lock = threading.RLock()

    def check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise Cancelled

    def log_path(self, name: str = "bootstrap") -> Path:
        with self._lock:
            if self._folder is None:
                self._folder = self._new_log_folder()
        return self._folder / f"{name}.log"

    def _new_log_folder(self) -> Path:
        try:
            self._logs.mkdir(parents=True, exist_ok=True)
            runs = sorted(
                run for run in self._logs.iterdir() if re.match(r"\d{8}-\d{6}-", run.name)
            )
            for run in runs[:-_KEPT_RUNS]:
                if not Path("/proc", run.name.split("-")[2]).exists():
                    shutil.rmtree(run, ignore_errors=True)
            folder = self._logs / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
            folder.mkdir(exist_ok=True)
        except OSError:  # an unusable store is itself a failure that needs a log
            folder = Path(tempfile.mkdtemp(prefix="triton-riscv-"))
        return folder

    def log(self, text: str, name: str = "bootstrap") -> None:
        # A full disk must be reported by the work that it stops, not by its log.
        with contextlib.suppress(OSError), self.log_path(name).open("ab") as file:
            file.write(redact(text.rstrip("\n") + "\n").encode(errors="surrogateescape"))

    def say(self, text: str, style: str | None = None) -> None:
        self.log(text)
        self.console.print(self._printable(redact(text)), style=style)

    def _printable(self, text: str) -> str:
        encoding = self.console.encoding
        return text.encode(encoding, "backslashreplace").decode(encoding)

    def notice(self, text: str) -> None:
        self.say(f"notice: {text}", "yellow")

    def failure(self, error: BootstrapError) -> None:
        text = f"error: {error.cause}\nlog: {error.log or self.log_path()}\nnext: {error.hint}"
        self.log(text)
        Console(stderr=True, soft_wrap=True).out(redact(text), highlight=False)

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        table = Table(box=None, pad_edge=False)
        for column in columns:
            table.add_column(column, overflow="fold")
        for row in rows:
            table.add_row(*map(self._printable, row))
            self.log("  ".join(row))
        self.console.print(table, soft_wrap=False)

    @contextlib.contextmanager
    def progress(self, label: str, unit: str = "") -> Iterator[Advance]:
        """A progress bar, moved by calling the result with the work done and the total."""
        last_line = time.monotonic()
        bars = self._start_bars() if self.console.is_terminal else None
        task = bars.add_task(label, total=None, amount="") if bars else None

        def advance(done: float, total: float | None) -> None:
            nonlocal last_line
            amount = f"{done:.0f}/{total:.0f}{unit}" if total else f"{done:.0f}{unit}"
            if bars and task is not None:
                bars.update(task, completed=done, total=total, amount=amount)
            elif time.monotonic() - last_line > _QUIET_SECONDS:
                last_line = time.monotonic()
                self.console.print(f"{label} [{amount}]")

        try:
            yield advance
        finally:
            if bars and task is not None:
                bars.remove_task(task)

    def _start_bars(self) -> "Progress":
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        with self._lock:
            if self._bars is None:
                self._bars = Progress(
                    TextColumn("{task.description}", markup=False),
                    BarColumn(),
                    TextColumn("{task.fields[amount]}"),
                    TimeElapsedColumn(),
                    console=self.console,
                    transient=True,
                    refresh_per_second=4,
                )
                self._bars.start()
            return self._bars

    def close(self) -> None:
        """Gives the terminal its cursor back."""
        with self._lock:
            if self._bars:
                self._bars.stop()
                self._bars = None
