"""A kernel that is too large: the error, and a refusal before Triton unrolls its loops.

The compiler enforces the limits, but Triton's Python can take minutes to get a kernel there.
"""

import ast
import functools
from contextvars import ContextVar
from typing import Any

import triton.language as tl
from triton.compiler.code_generator import CodeGenerator
from triton.compiler.errors import CompilationError
from triton.runtime.errors import OutOfResources

from ..errors import CompileError
from .options import Options

LIMITS = frozenset({"arena-limit", "size-limit"})
MAX_OPERATIONS = 100_000  # as in the compiler

_repeats = ContextVar("repeats", default=1)
"""How often the static ranges around the present statement repeat it."""


class LimitError(CompileError, OutOfResources):  # type: ignore[misc]
    """A kernel or its blocks are too large. The autotuner skips a configuration that raises it."""

    __init__ = RuntimeError.__init__
    __str__ = RuntimeError.__str__
    __reduce__ = RuntimeError.__reduce__


class UnrollingError(LimitError, CompilationError):  # type: ignore[misc]
    """Triton's front end would wrap an error of any other class."""

    kinds = frozenset({"size-limit"})


@functools.cache
def limit_unrolling() -> None:
    """Triton offers a backend no say in its loops, so this wraps the method that makes them."""
    visit_loop = CodeGenerator.visit_For

    def visit_limited(generator: Any, loop: ast.For) -> Any:
        is_ours = isinstance(generator.builder.options, Options)
        repeats = _repeats.get() * (_static_steps(generator, loop.iter) if is_ours else 1)
        if repeats > MAX_OPERATIONS:
            raise UnrollingError(
                f"{generator.file_name}:{generator.begin_line + loop.lineno}: error: "
                f"tl.static_range repeats this loop's body {repeats:,} times, but a kernel may "
                f"have {MAX_OPERATIONS:,} operations at most; use range or tl.range"
            )
        token = _repeats.set(repeats)
        try:
            return visit_loop(generator, loop)
        finally:
            _repeats.reset(token)

    CodeGenerator.visit_For = visit_limited


def _static_steps(generator: Any, call: ast.expr) -> int:
    """Its arguments are constants, so evaluating them once more adds nothing to the kernel."""
    if not isinstance(call, ast.Call) or generator.visit(call.func) is not tl.static_range:
        return 1
    keywords = dict(map(generator.visit, call.keywords))
    steps = tl.static_range(*map(generator.visit, call.args), **keywords)
    return len(range(steps.start.value, steps.end.value, steps.step.value))
