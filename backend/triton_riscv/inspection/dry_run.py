"""Runs a script so that its kernels are compiled for RISC-V, and none is launched."""

import ast
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget

from ..compilation.dumps import Step, parse_dumps, steps
from ..compilation.target import Target
from ..compiler import RiscvBackend
from ..driver import CPUDriver


@dataclass(frozen=True)
class Explored:
    name: str
    """The kernel's, with a number from the second of that name on."""
    constants: dict[str, str]
    texts: dict[str, str]
    """By stage, with Triton's "source" and "json"."""
    metadata: dict[str, Any]
    passes: list[Step]


class _DryDriver(CPUDriver):
    def __init__(self) -> None:
        super().__init__()
        self.launcher_cls: Any = lambda source, metadata: lambda *arguments: None

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cpu", "riscv64", 32)

    def get_benchmarker(self) -> Any:
        return _call_once


def _call_once(
    launch: Callable[[], object], *args: object, quantiles: Sequence[float] = (), **kwargs: object
) -> float | list[float]:
    """For do_bench: the autotuner compiles every configuration, and finds all equally fast."""
    launch()
    return [1.0] * len(quantiles) if quantiles else 1.0


class _KeepOnlyTheTest(ast.NodeTransformer):
    """No result can be right when nothing runs, but the test itself may launch a kernel."""

    def visit_Assert(self, node: ast.Assert) -> ast.Expr:
        return ast.copy_location(ast.Expr(node.test), node)


class DryRun:
    """Takes over Triton, and torch's CUDA, for the rest of the process."""

    def __init__(self, target: Target, scratch: Path, *, record_passes: bool) -> None:
        self.kernels: list[Explored] = []
        self._dumps = scratch / "passes"
        os.environ["TRITON_CACHE_DIR"] = str(scratch / "cache")
        if record_passes:
            os.environ.update(MLIR_ENABLE_DUMP="1", MLIR_DUMP_PATH=str(self._dumps))

        class OnlyBackend(RiscvBackend):
            _cpu = target

            @staticmethod
            def supports_target(target: GPUTarget) -> bool:
                return True

        backends.clear()
        backends["cpu"] = Backend(OnlyBackend, _DryDriver)
        triton.runtime.driver.set_active(_DryDriver())
        triton.runtime.driver.set_active = lambda driver: None
        triton.testing.do_bench = triton.testing.do_bench_cudagraph = _call_once
        triton.testing.Mark.run = lambda *args, **kwargs: None
        triton.knobs.compilation.listener = self._record
        triton.knobs.compilation.store_binary_only = False
        triton.knobs.runtime.interpret = False

    def run(self, script: Path, arguments: Sequence[str] = ()) -> None:
        source = script.read_bytes()
        tree = _KeepOnlyTheTest().visit(ast.parse(source, str(script)))
        if importlib.util.find_spec("torch"):
            from ..compat import cuda

            cuda.install()
            importlib.import_module("torch.testing").__dict__["assert_close"] = lambda *a, **k: None
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__ = str(script)
        sys.argv[:] = [str(script), *arguments]
        sys.path.insert(0, str(script.parent))
        exec(compile(tree, str(script), "exec", dont_inherit=True), module.__dict__)

    def _record(
        self, *, src: Any, metadata: dict[str, Any], metadata_group: dict[str, str], **others: Any
    ) -> None:
        passes = []
        if self._dumps.exists():
            passes = steps(parse_dumps(self._dumps.read_text("utf-8")))
            self._dumps.write_text("")
        files = [Path(file) for file in metadata_group.values() if not file.endswith(".so")]
        texts = {file.suffix[1:]: file.read_text("utf-8", "replace") for file in files}
        if any(kernel.texts["asm"] == texts["asm"] for kernel in self.kernels):
            return
        earlier = sum(kernel.metadata["name"] == metadata["name"] for kernel in self.kernels)
        name = metadata["name"][:150] + (f"-{earlier + 1}" if earlier else "")
        constants = {
            src.fn.arg_names[path[0]]: str(getattr(value, "value", value))
            for path, value in getattr(src, "constants", {}).items()
            if len(path) == 1
        }
        self.kernels.append(Explored(name, constants, texts, metadata, passes))
