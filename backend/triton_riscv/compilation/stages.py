"""Presents one run of our compiler to Triton as the stages that it dumps, caches and overrides."""

import functools
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from triton._C.libtriton import passes
from triton.runtime.errors import OutOfResources

from .errors import CompileError
from .inspection.triton_passes import run_passes
from .options import Options
from .pipeline import STAGES, Compiled, compile_text, link_shared
from .settings import Settings
from .target import Target

Metadata = dict[str, Any]

_SIMPLIFICATIONS = (
    passes.common.add_inliner,
    passes.ttir.add_rewrite_tensor_descriptor_to_pointer,
    passes.common.add_canonicalizer,
    passes.ttir.add_combine,
    passes.ttir.add_reorder_broadcast,
    passes.common.add_cse,
    passes.common.add_symbol_dce,
)


class ArenaLimitError(CompileError, OutOfResources):  # type: ignore[misc]
    """A kernel's blocks are too large. The autotuner skips a configuration that raises this."""

    __init__ = RuntimeError.__init__
    __str__ = RuntimeError.__str__
    __reduce__ = RuntimeError.__reduce__


class Stages:
    """The compilation of one kernel."""

    def __init__(self, target: Target, settings: Settings, options: Options) -> None:
        self._target = target
        self._settings = settings
        self._options = options
        self._compiled: Compiled | None = None
        self._simplified: Any = None

    def table(self, binary_extension: str) -> dict[str, Callable[[Any, Metadata], Any]]:
        _let_triton_read_our_stages()
        texts = {
            later: functools.partial(self._advance, stage, later)
            for stage, later in pairwise(STAGES)
        }
        return {"ttir": self._simplify, **texts, binary_extension: self._link}

    def _simplify(self, module: Any, metadata: Metadata) -> Any:
        run_passes(module, _SIMPLIFICATIONS)
        self._simplified = module
        return module

    def _advance(self, stage: str, later: str, source: Any, metadata: Metadata) -> str:
        if stage == "ttir" and source is not self._simplified:  # from a file, perhaps a GPU's
            self._simplify(source, metadata)
        return self._compile(stage, str(source)).texts[later]

    def _link(self, assembly: str, metadata: Metadata) -> bytes:
        compiled = self._compile("asm", assembly)
        metadata.update(
            name=compiled.name,
            symbol=compiled.symbol,
            arena_bytes=compiled.arena_bytes,
            shared=max(compiled.arena_bytes, 1),  # occupancy formulas divide by it
            march=self._target.march,
            emulated=self._settings.emulated,
            prints=compiled.prints,
            remarks=compiled.remarks,
        )
        return link_shared(compiled.object_code, self._target)

    def _compile(self, stage: str, text: str) -> Compiled:
        """Runs the compiler, unless `text` is what its last run made of that stage."""
        if self._compiled is None or self._compiled.texts.get(stage) != text:
            try:
                self._compiled = compile_text(
                    text,
                    self._target,
                    stage=stage,
                    lowering=self._settings.lowering,
                    fp_fusion=self._options.enable_fp_fusion,
                    remarks=self._settings.remarks,
                )
            except CompileError as error:
                first_line = str(error).partition("\n")[0].partition("error:")[2]
                if "arena" in first_line and "limit" in first_line:
                    raise ArenaLimitError(*error.args) from None
                raise
        return self._compiled


@functools.cache
def _let_triton_read_our_stages() -> None:
    """Triton reads an override with `parse`, which returns None for a stage it does not know."""
    module: Any = import_module("triton.compiler.compiler")
    parse_known = module.parse

    def parse(path: str, extension: str, context: Any) -> Any:
        if extension in STAGES[1:]:
            return Path(path).read_text(encoding="utf-8-sig")
        if extension == "so":
            return Path(path).read_bytes()
        return parse_known(path, extension, context)

    module.parse = parse
