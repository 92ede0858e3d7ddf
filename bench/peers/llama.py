"""llama.cpp, built fairly for a core with Zvfh, and measured on a model.

Its counts take minutes, so each is kept in the store, by all that it depends on.
"""

import functools
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from triton_riscv.remote.qemu.plugin import plugin_file
from triton_riscv_bootstrap.store import Store

from ..counting import Count, Run, count_program
from ..machine import execute, llvm, modelled_core
from ..results import BenchError
from .llama_tools import convert, quantise, run_program
from .roots import SOURCES, Root, install

FORMATS = {"f16": "f16", "int8": "q8_0", "int4": "q4_0"}  # by the name of ours

# Its defaults for a cross build have V, Zfh, Zvfh and repacked weights. Our code has Zba too.
_GGML_SETTINGS = {
    "BUILD_SHARED_LIBS": "ON",
    "GGML_BACKEND_DL": "ON",
    "GGML_BUILD_EXAMPLES": "OFF",
    "GGML_BUILD_TESTS": "OFF",
    "GGML_CCACHE": "OFF",
    "GGML_LLAMAFILE": "ON",
    "GGML_NATIVE": "OFF",
    "GGML_OPENMP": "OFF",
    "GGML_RV_ZBA": "ON",
}
# Its sources have C++20, which GCC lets pass in C++17.
_SPACEMIT_SETTINGS = _GGML_SETTINGS | {
    "GGML_CPU_RISCV64_SPACEMIT": "ON",
    "CMAKE_CXX_FLAGS_RELEASE": "-O3 -DNDEBUG -Xclang -std=gnu++20",
}
_A60 = "0xA03C"  # its name for a K1's core with the unit
LOOKUP_GUESSES = 3  # its default
_LIBRARIES = ("-lllama", "-lggml")


class Counts(NamedTuple):
    prompt: Count
    token: Count
    likeliest: list[int]
    """The token that it chose after the prompt, and after the decoded token."""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Llama:
    def __init__(self, model: str, *, matrix_unit: bool = False) -> None:
        """With `matrix_unit`, its kernels are SpacemiT's own."""
        self._matrix_unit = matrix_unit
        self._model, self._components = model, install("llama-cpp")
        self._board = Root(self._components["llama-cpp"])
        self._pc = Root(self._components["llama-cpp-host"], "x86_64")
        sources = [(SOURCES / n).read_bytes() for n in ("driver.h", "gguf_file.py", "llama.c")]
        # The folder of a component is named by its key, which covers those that it needs.
        tools = self._board.folder.name, llvm("clang").parts[-3]
        self._builds = Store().caches / "llama" / _digest(tools, _GGML_SETTINGS)
        self._folder = self._builds / _digest(model, sources)
        self._folder.mkdir(parents=True, exist_ok=True)

    def count(self, weights: str, ids: Sequence[int], context: int, threads: int = 1) -> Counts:
        """The prompt `ids`, and the decoding of the one that makes the context that long."""
        return self.count_file(self._file(weights), ids, context, threads)

    def count_file(
        self,
        file: Path,
        ids: Sequence[int],
        context: int,
        threads: int,
        write: Callable[[], None] = lambda: None,
    ) -> Counts:
        """`write` makes the file, if it has to be run."""
        laps, output = self._run(file, ("count", threads, context, *ids), write)
        return Counts(laps[1], laps[3], list(map(int, output.split())))

    def count_passes(self, weights: str, ids: Sequence[int], threads: int) -> tuple[Count, Count]:
        """After the prompt `ids`, a pass with no guess, and one with `LOOKUP_GUESSES`."""
        laps, _ = self._run(self._file(weights), ("passes", threads, LOOKUP_GUESSES + 1, *ids))
        return laps[2], laps[4]

    def lookup(self, weights: str, prompt: str, tokens: int) -> tuple[int, ...]:
        """Its lookup decoding on this computer: the tokens written, guessed, and guessed right."""
        flags = "--temp", 0, "--predict", tokens, "--ctx-size", 512, "--threads", 2, "--no-escape"
        log = run_program(
            "llama-lookup", "--model", self._file(weights), *flags, "--prompt", prompt
        )
        found = dict(re.findall(r"\b(n_\w+) += (\d+)", log))
        if int(found["n_draft"]) != LOOKUP_GUESSES:
            raise BenchError(f"llama-lookup now guesses {found['n_draft']} tokens")
        return tuple(int(found[name]) for name in ("n_predict", "n_drafted", "n_accept"))

    def logits_command(self, weights: str) -> list[object]:
        return [*self._on_pc, self._file(weights), "logits"]

    def score(self, weights: str, ids: Sequence[int]) -> str:
        """A line "ID LOG_PROBABILITY" for each but the first."""
        return execute(*self._on_pc, self._file(weights), "score", *ids)

    def continuation(self, weights: str, ids: Sequence[int], tokens: int) -> list[int]:
        """The likeliest that follow, as RISC-V code."""
        output = execute(*self._on_board, self._file(weights), "continue", tokens, *ids)
        return list(map(int, output.split()))

    def quantise(self, source: Path, output: Path, weights: str) -> None:
        quantise(source, output, FORMATS.get(weights, weights))

    @property
    def gguf_package(self) -> Path:
        return self._components["gguf"]

    def kept(self, count: Callable[[], Run], *inputs: object) -> Run:
        """Counts only if the store has no result for these inputs, this build and the simulator."""
        simulator = plugin_file().read_bytes(), modelled_core().figures
        file = self._folder / f"run-{_digest(*inputs, self._matrix_unit, simulator)}.json"
        if not file.exists():
            run = count()
            file.write_text(json.dumps([run.laps, run.output]))
        laps, output = json.loads(file.read_bytes())
        return Run(output, [Count(*lap) for lap in laps])

    def _run(
        self, file: Path, words: tuple[object, ...], write: Callable[[], None] = lambda: None
    ) -> tuple[list[Count], str]:
        def count() -> Run:
            write()
            return count_program([*self._on_board, file, *words], modelled_core())

        run = self.kept(count, file.name, words)
        return run.laps, run.output

    def _file(self, weights: str) -> Path:
        """`weights` is our name of a format, or its own."""
        path = self._folder / f"{FORMATS.get(weights, weights)}.gguf"
        if not path.exists():
            partial = path.with_suffix(".partial")
            if weights == "f16":
                convert(self._model, partial)
            else:
                self.quantise(self._file("f16"), partial, weights)
            partial.rename(path)
        return path

    @functools.cached_property
    def _on_pc(self) -> list[object]:
        self._pc.build("llama.c", program := self._folder / "llama-x86_64", *_LIBRARIES)
        return [*self._pc.command(program), self._pc.libraries / "ggml/backends0"]

    @functools.cached_property
    def _on_board(self) -> list[object]:
        self._board.build("llama.c", program := self._folder / "llama-riscv64", *_LIBRARIES)
        return self.with_kernels(self._board.command(program))

    def with_kernels(self, program: Sequence[object]) -> list[object]:
        """The command, with the folder of ggml's kernels as its first argument."""
        command = [*program, self._build_kernels()]
        return ["env", f"SPACEMIT_CORE_ARCH={_A60}", *command] if self._matrix_unit else command

    def _build_kernels(self) -> Path:
        name, own, flags = "ggml", _GGML_SETTINGS, []
        if self._matrix_unit:
            name, own, flags = "ggml-spacemit", _SPACEMIT_SETTINGS, [f"-include{SOURCES}/vmadot.h"]
        folder, source = self._builds / name, self._components["ggml-source"]
        if not (folder / "bin/libggml-cpu.so").exists():  # Ninja would compile its C++ again
            self._board.build_project(source, folder, "ggml-cpu", own, *flags)
        return folder / "bin"
