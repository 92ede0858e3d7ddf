"""Tries programs in a child process, so that one which crashes or hangs ends only that."""

import gc
import multiprocessing
import os
import signal
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

from triton_riscv import KernelCrashError


class WrongResultError(AssertionError):
    pass


class Outcome(NamedTuple):
    kind: str  # passed, wrong, error, crashed or hung
    details: str = ""

    @property
    def passed(self):
        return self.kind == "passed"


class Worker:
    def __init__(self, compare, seconds, per_child):
        """Triton never lets go of a kernel's source, so a child is replaced after some tries."""
        self._compare, self._seconds, self._per_child = compare, seconds, per_child
        self._child = None

    def attempt(self, seed, statements):
        if not self._child:
            self._start()
        self._pipe.send((seed, statements))
        self._left -= 1
        try:
            if self._pipe.poll(self._seconds):
                outcome = self._pipe.recv()
            else:
                outcome = Outcome("hung", f"no answer in {self._seconds:g} s")
        except EOFError:
            self._child.join()
            outcome = Outcome("crashed", f"the process ended with status {self._child.exitcode}")
        if not (outcome.passed and self._left):  # a wrong kernel may have written anywhere
            self.close()
        return outcome

    def close(self):
        if self._child:
            self._pipe.close()
            self._child.join(0.2)
            if self._child.is_alive():
                os.killpg(self._child.pid, signal.SIGKILL)  # with the compiler, if that hangs
                self._child.join()
            self._scratch.cleanup()
            self._child = None

    def _start(self):
        self._scratch, self._left = tempfile.TemporaryDirectory(), self._per_child
        self._pipe, theirs = multiprocessing.Pipe()
        self._child = multiprocessing.get_context("fork").Process(target=self._serve, args=[theirs])
        self._child.start()
        theirs.close()

    def _serve(self, pipe):
        os.setpgid(0, 0)
        gc.freeze()  # or each collection walks all of Triton
        self._pipe.close()
        tempfile.tempdir = self._scratch.name
        while True:
            try:
                seed, statements = pipe.recv()
            except EOFError:
                return
            pipe.send(self._try(seed, statements))

    def _try(self, seed, statements):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TRITON_CACHE_DIR"] = folder
            try:
                self._compare(seed, statements, Path(folder, f"seed_{seed}.py"))
            except WrongResultError as error:
                return Outcome("wrong", str(error))
            except KernelCrashError as error:
                return Outcome("crashed", str(error))
            except Exception:
                return Outcome("error", traceback.format_exc(-3))
        return Outcome("passed")
