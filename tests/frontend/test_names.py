"""Whatever Triton's Python asks of its library, ours has. A new pin shows its gaps here."""

import ast
import inspect
from pathlib import Path
from pkgutil import resolve_name

import pytest
import triton
import triton.language as tl

from triton_riscv.frontend import libtriton
from triton_riscv.frontend.libtriton import ir

TRITON = Path(triton.__file__).parent
SOURCES = [
    *(
        file
        for folder in ("language", "compiler", "runtime")
        for file in (TRITON / folder).glob("*.py")
    ),
    *(TRITON / name for name in ("knobs.py", "backends/driver.py", "tools/__init__.py")),
]
GIVEN_BY_TRITON = {"options", "codegen_fns", "module_map"}


def nodes_of(source):
    """All but annotations, which are never evaluated."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for field in ("annotation", "returns"):
            if hasattr(node, field):
                setattr(node, field, None)
    return list(ast.walk(tree))


def is_on_builder(node):
    return isinstance(node, ast.Attribute) and ast.unparse(node.value).split(".")[-1] == "builder"


def gaps_in_builder(source):
    for node in nodes_of(source):
        if is_on_builder(node) and node.attr not in GIVEN_BY_TRITON:
            if not hasattr(ir.builder, node.attr):
                yield node.attr
        elif isinstance(node, ast.Call) and is_on_builder(node.func):
            method = getattr(ir.builder, node.func.attr, None)
            if method and not any(isinstance(argument, ast.Starred) for argument in node.args):
                try:
                    inspect.signature(method).bind(
                        None, *node.args, **{k.arg: k for k in node.keywords}
                    )
                except TypeError as error:
                    yield f"{node.func.attr}: {error}"


def gaps_in_modules(source):
    nodes, imported = nodes_of(source), {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and "_C.libtriton" in (node.module or ""):
            module = libtriton.__name__ + node.module.partition("_C.libtriton")[2]
            for alias in node.names:
                imported[alias.asname or alias.name] = f"{module}.{alias.name}"
    paths = [path.split(".") for path in imported.values()]
    for node in nodes:
        first, *rest = ast.unparse(node).split(".") if isinstance(node, ast.Attribute) else [""]
        if first in imported and all(name.isidentifier() for name in rest):
            paths.append([*imported[first].split("."), *rest])
    for path in paths:
        try:
            resolve_name(".".join(path))
        except (AttributeError, ImportError):
            yield ".".join(path).removeprefix(f"{libtriton.__name__}.")


@pytest.mark.parametrize("file", SOURCES, ids=lambda file: str(file.relative_to(TRITON)))
def test_nothing_is_missing(file):
    source = file.read_text("utf-8")
    assert not set(gaps_in_modules(source))
    if file.name != "interpreter.py":  # which has a builder of its own
        assert not set(gaps_in_builder(source))


def test_there_is_a_constant_of_each_type():
    """Triton makes these methods' names from the type's."""
    names = [*tl.dtype.SINT_TYPES, *tl.dtype.UINT_TYPES, *tl.dtype.STANDARD_FP_TYPES]
    assert not [name for name in names if not hasattr(ir.builder, f"get_{name}")]


def test_gaps_are_found():
    source = """
from .._C.libtriton import ir as _ir, novelty
self.builder.create_novelty(x)
builder.create_splat(x)
builder.create_splat(type, x)
_ir.ATOMIC_OP.NAND, _ir.ATOMIC_OP.AND
"""
    assert sorted(gaps_in_builder(source)) == [
        "create_novelty",
        "create_splat: missing a required argument: 'scalar'",
    ]
    assert sorted(gaps_in_modules(source)) == ["ir.ATOMIC_OP.NAND", "novelty"]
