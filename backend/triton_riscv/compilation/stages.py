"""Presents one run of our compiler to Triton as the stages that it dumps, caches and overrides."""

import functools
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from triton._C.libtriton import passes

from ..errors import CompileError
from .limits import LIMITS, LimitError
from .pipeline import STAGES, Compiled, Pipeline
from .triton_passes import run_passes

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


class Stages:
    """The compilation of one kernel."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._compiled: Compiled | None = None
        self._simplified: Any = None

    def compile(self, module: Any) -> Compiled:
        """All stages at once, for a module fresh from Triton's front end."""
        return self._compile("ttir", str(self._simplify(module, {})))

    def table(self, extension: str, *, remote: bool) -> dict[str, Callable[[Any, Metadata], Any]]:
        _let_triton_read_our_stages()
        texts = {
            later: functools.partial(self._advance, stage, later)
            for stage, later in pairwise(STAGES)
        }
        return {"ttir": self._simplify, **texts, extension: functools.partial(self._link, remote)}

    def _simplify(self, module: Any, metadata: Metadata) -> Any:
        run_passes(module, _SIMPLIFICATIONS)
        self._simplified = module
        return module

    def _advance(self, stage: str, later: str, source: Any, metadata: Metadata) -> str:
        if stage == "ttir" and source is not self._simplified:  # from a file, perhaps a GPU's
            self._simplify(source, metadata)
        return self._compile(stage, str(source)).texts[later]

    def _link(self, remote: bool, assembly: str, metadata: Metadata) -> bytes:
        compiled = self._compile("asm", assembly)
        binary = self._pipeline.link(compiled, remote=remote)
        shared = max(binary.arena_bytes, 1)  # occupancy formulas divide by it
        metadata.update(binary.metadata(), shared=shared, remarks=compiled.remarks)
        return binary.code

    def _compile(self, stage: str, text: str) -> Compiled:
        """Runs the compiler, unless `text` is what its last run made of that stage."""
        if self._compiled is None or self._compiled.texts.get(stage) != text:
            try:
                self._compiled = self._pipeline.compile(text, stage)
            except CompileError as error:
                if error.kinds & LIMITS:
                    refusal = LimitError(*error.args)
                    refusal.kinds = error.kinds
                    raise refusal from None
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
