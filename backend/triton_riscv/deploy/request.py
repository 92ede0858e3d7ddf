"""What `triton-riscv compile` is asked for: kernels in files, and signatures as text."""

import ast
import functools
import importlib.util
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
import triton.language as tl

from ..compat.hooks import refuse_pre_run_hooks
from ..errors import InputError
from .elements import element_named
from .signature import Signature, is_option, jit_function, parse_type, refuse_unknown
from .variants import heuristics_of, tuned_constants, variants_of


@functools.cache
def _load(file: Path) -> ModuleType:
    """Runs the file as an import would, so its `__main__` part is left out."""
    name = f"triton_riscv_input_{len(sys.modules)}"
    loader = SourceFileLoader(name, str(file))
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__loader__ = str(file), loader
    module.__spec__ = importlib.util.spec_from_loader(name, loader)
    sys.path.insert(0, str(file.parent))
    sys.argv[:] = [str(file)]
    try:
        exec(loader.source_to_code(file.read_bytes(), str(file)), module.__dict__)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(file)]
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise InputError(f"cannot load {file}{''.join(lines[-1:])}: {cause}") from None
    return module


def find_kernel(reference: str) -> tuple[Any, ModuleType]:
    """Takes FILE.py:KERNEL. The kernel keeps its decorators."""
    path, colon, name = reference.rpartition(":")
    if not colon or Path(reference).is_file():
        path, name = reference, ""
    if not Path(path).is_file():
        raise InputError(f"{path or reference} is not a file; name a kernel as FILE.py:KERNEL")
    module = _load(Path(path).absolute())
    if name in vars(module):
        jit_function(vars(module)[name], name)  # refuses what is no kernel
        return vars(module)[name], module
    kernels = [key for key, v in vars(module).items() if isinstance(v, triton.KernelInterface)]
    problem = (
        f"{path} has no kernel {name}" if name else f"the kernel name is missing after {path}:"
    )
    raise InputError(f"{problem} (its kernels: {', '.join(kernels) or 'none'})")


def _entries(texts: Sequence[str]) -> list[str]:
    """Splits at commas and spaces that are outside brackets and quotes."""
    quoted = r"""'[^']*'|"[^"]*"|\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]"""
    entries = re.findall(rf"(?:{quoted}|\s*[=:]\s*|\*\s+|[^,\s])+", ",".join(texts))
    return [entry.strip() for entry in entries]


def _value(name: str, text: str, module: ModuleType) -> Any:
    """A Python literal, a dtype, a name that the file defines, or else a word as a string."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        pass
    if isinstance(dtype := getattr(tl, text.removeprefix("tl."), None), tl.dtype):
        return dtype
    if not text.isidentifier():
        raise InputError(
            f"the constant {name} is {text!r}, which is not a Python literal, "
            "a dtype such as tl.float32, or a name"
        )
    known = vars(module).get(text)
    return known if isinstance(known, int | float | tl.constexpr | triton.JITFunction) else text


def parse_constants(texts: Sequence[str], kernels: Sequence[Any]) -> dict[str, str]:
    constants, kernels = {}, list(map(jit_function, kernels))
    for entry in _entries(texts):
        name, equals, text = (part.strip() for part in entry.partition("="))
        if not (name and equals and text):
            raise InputError(f"the constant {entry!r} is not NAME=VALUE")
        if not is_option(name) and not any(name in kernel.arg_names for kernel in kernels):
            refuse_unknown(kernels[0], [name], "--constant")
        constants[name] = text
    return constants


def _by_name(function: Any, entries: list[str], constants: Sequence[str]) -> dict[str, str]:
    """A signature names its parameters, or lists them all, or lists those that need a type."""
    matches = [re.fullmatch(r"(\w+)\s*(?:=|:(?!\s*\d+$))\s*(.*)", entry) for entry in entries]
    if any(matches):
        named = {match[1]: match[2] for match in matches if match}
        if len(named) < len(entries):
            raise InputError("the signature must name each parameter once, or name none")
        refuse_unknown(function, named, "the signature")
        return named
    if len(entries) == len(function.params):
        return dict(zip(function.arg_names, entries, strict=True))
    names = [p.name for p in function.params if not p.is_constexpr and p.name not in constants]
    if len(entries) > len(names):
        raise InputError(
            f"the signature has {len(entries)} entries, but {function.__name__} has "
            f"{len(names)} run-time parameters: {', '.join(names)}"
        )
    return dict(zip(names, entries, strict=False))


def _looks_like_type(text: str) -> bool:
    return text.startswith("*") or bool(element_named(text.partition(":")[0].strip()))


def _is_value(function: Any, name: str, text: str) -> bool:
    """Whether an entry of the signature gives a constant, and not a type."""
    if function.params[function.arg_names.index(name)].is_constexpr:
        return text not in ("", "constexpr") and not _looks_like_type(text)
    return bool(re.match(r"[-+.\d]|None$|True$|False$", text))


def make_signature(
    kernel: Any, module: ModuleType, signature: Sequence[str], constants: dict[str, str]
) -> Signature:
    function = jit_function(kernel)
    refuse_pre_run_hooks(function, "a library")
    own = {n: text for n, text in constants.items() if n in function.arg_names or is_option(n)}
    values = {name: _value(name, text, module) for name, text in own.items()}
    result = Signature.with_constants(function, values, "--constant")
    entries = _by_name(function, _entries(signature), list(values))
    stated = {n: _value(n, t, module) for n, t in entries.items() if _is_value(function, n, t)}
    tuned = tuned_constants(kernel, stated | values)
    typed = {name for name, text in entries.items() if name not in stated and text != "constexpr"}
    typed -= {parameter.name for parameter in function.params if parameter.is_constexpr}
    result.constants |= {n: v for n, v in tuned.items() if n in set(function.arg_names) - typed}
    heuristics = heuristics_of(kernel, {*stated, *values, *typed})
    untyped, unset = [], []
    for parameter in function.params:
        name = parameter.name
        text = entries.get(name, "" if parameter.is_constexpr else parameter.annotation_type)
        if name in result.constants or name in heuristics:
            continue
        if text == "constexpr" or (parameter.is_constexpr and (not text or _looks_like_type(text))):
            if parameter.has_default:
                result.constants[name] = parameter.default
            else:
                unset.append(name)
        elif not text:
            untyped.append(name)
        elif name in stated:
            result.constants[name] = stated[name]
        elif re.fullmatch(r"[iu]\d+\s*:\s*1", text):  # Triton's way to say that it is always 1
            result.constants[name] = 1
        else:
            result.types[name] = parse_type(name, text)
    if untyped:
        raise InputError(
            f"missing argument {', '.join(untyped)} of {function.__name__}: "
            "give the types with --signature, as in --signature '*fp32, *fp32, i32'"
        )
    if unset:
        raise InputError(
            f"missing constant {', '.join(unset)} of {function.__name__}: "
            f"give it as --constant {unset[0]}=VALUE"
        )
    known = tuned | result.options | result.constants
    variants = list(variants_of(heuristics, result.types, known))
    for name in heuristics.keys() - function.arg_names:  # such as num_warps
        for variant in variants:
            del variant.constants[name]
    if all(variant.constants == variants[0].constants for variant in variants):
        result.constants |= variants[0].constants
    else:
        result.variants = variants
    return result
