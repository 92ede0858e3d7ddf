"""A kernel with a type or a constant for each parameter, and its object file."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget

from ..compilation.options import Options
from ..compilation.pipeline import Compiled, Pipeline
from ..compilation.stages import Stages
from ..compiler import RiscvBackend
from ..errors import InputError, SettingError
from ..settings import current_settings
from ..system.source_paths import project_folder
from .elements import ELEMENTS, Element, element_named
from .toolchain import Cpu

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Type:
    element: Element
    is_pointer: bool = False
    is_const: bool = False
    is_multiple_of_16: bool = False

    def __str__(self) -> str:
        return "*" * self.is_pointer + "k" * self.is_const + self.element.name


def parse_type(name: str, text: object) -> Type:
    """Reads `i32`, `*fp16`, `*kfp32` (read-only) or `i32:16` (a multiple of 16)."""
    match = re.fullmatch(r"(\*\s*k?)?([\w.]+)(\s*:\s*16)?", str(text).strip())
    element = match and element_named(match[2])
    if not match or not element:
        raise InputError(
            f"the type of {name} is {text!r}, which is unknown; "
            f"choose from {', '.join(ELEMENTS)}, with * before it for a pointer"
        )
    star = match[1] or ""
    if not star and element.is_fp8:
        raise InputError(f"{name} cannot be a scalar {element.name}; pass it as fp32")
    if match[3] and not star and element.is_float:
        raise InputError(f"the type of {name} is {text!r}, but :16 is for pointers and integers")
    return Type(element, bool(star), "k" in star, bool(match[3]))


def jit_function(kernel: Any, called: str | None = None) -> Any:
    """The function under any @triton.autotune and @triton.heuristics."""
    if triton.knobs.runtime.interpret:
        raise SettingError("TRITON_INTERPRET is set, so kernels cannot be compiled")
    while not isinstance(kernel, triton.JITFunction):
        if not isinstance(kernel, triton.KernelInterface):
            name = called or getattr(kernel, "__name__", repr(kernel))
            raise InputError(f"{name} is not a @triton.jit function")
        kernel = kernel.fn
    return kernel


def is_option(name: str) -> bool:
    """Whether it is a keyword that every launch takes, such as `debug` or `num_warps`."""
    return name in Options.__dataclass_fields__


def refuse_unknown(function: Any, names: Iterable[object], where: str) -> None:
    if unknown := [str(name) for name in names if name not in function.arg_names]:
        raise InputError(
            f"{where} names {', '.join(unknown)}, but the parameters of {function.__name__} "
            f"are {', '.join(function.arg_names)}"
        )


class Variant(NamedTuple):
    conditions: tuple[str, ...]
    """In C, of the parameters NAME_. All hold where it applies."""
    constants: dict[str, Any]


@dataclass
class Signature:
    function: Any
    types: dict[str, Type] = field(default_factory=dict)
    """Of the run-time arguments, in their order."""
    constants: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)
    """For a library: further constants, which depend on the run-time arguments."""

    @classmethod
    def with_constants(cls, function: Any, given: Mapping[str, Any], where: str) -> "Signature":
        options = {n: v for n, v in given.items() if is_option(n) and n not in function.arg_names}
        constants = {name: value for name, value in given.items() if name not in options}
        refuse_unknown(function, constants, where)
        return cls(function, {}, constants, options)

    def source(self) -> Any:
        names = self.function.arg_names
        return triton.compiler.ASTSource(
            self.function,
            {name: str(self.types.get(name, "constexpr")) for name in names},
            self.constants,
            {
                (names.index(name),): [["tt.divisibility", 16]]
                for name, kind in self.types.items()
                if kind.is_multiple_of_16
            },
        )

    def compile(
        self, cpu: Cpu, symbol: str, *, check_bounds: bool = False, in_project: bool = True
    ) -> Compiled:
        """Always RISC-V, whatever TRITON_RISCV_TARGET says.

        Without `in_project`, the kernel's file is named from its own folder even if the project's
        holds it, as it may hold a cache of generated kernels.
        """
        function, settings = self.function, current_settings()
        target = GPUTarget("cpu", cpu.isa, 32)
        backend = RiscvBackend(target)
        debug = self.options.get("debug", function.debug) or triton.knobs.runtime.debug
        options = backend.parse_options(self.options | {"debug": bool(debug)})
        source = self.source()
        context = ir.context()
        ir.load_dialects(context)
        builders = backend.get_codegen_implementation(options)
        module = source.make_ir(target, options, builders, backend.get_module_map(), context)
        folder = Path(function.fn.__code__.co_filename).parent
        fuse = options.enable_fp_fusion
        roots = (_PACKAGE, project_folder() if in_project else None, folder, project_folder())
        pipeline = Pipeline(cpu.target, settings, fuse, symbol, roots, check_bounds)
        compiled = Stages(pipeline).compile(module)
        sys.stderr.write(compiled.remarks)
        return compiled
