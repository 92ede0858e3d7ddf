"""A module: the operations that the builder made and, once passes have run, their text."""

import functools
import os
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from .attributes import Location, unquoted
from .nodes import Function, Operation, Region
from .printer import text_of

_WITH_LOCATIONS = ("--mlir-print-debuginfo", "--mlir-use-nameloc-as-prefix")
_FUNCTION = re.compile(
    r'function_type = \((.*?)\) -> .*sym_name = (".*?")(, sym_visibility = "private")?'
)


class Module(Operation):
    context: object = None

    def __init__(self, location: Location, text: str | None = None) -> None:
        super().__init__("builtin.module", (), (), {}, location)
        self.regions = [Region()]
        self.regions[0].add_block((), location)
        self._functions: dict[str, Function] = {}
        self._text = text

    def __str__(self) -> str:
        return self._text or text_of(self)

    def str_nodebug(self) -> str:
        return _optimise([], str(self))

    def transform(self, flags: Sequence[str]) -> None:
        self._text = _optimise([*flags, *_WITH_LOCATIONS], str(self))

    def push_back(self, function: Function) -> None:
        self._functions[function.symbol] = function
        function.block = self.get_body()
        function.block.operations.append(function)

    def has_function(self, symbol: str) -> bool:
        return symbol in self._functions

    def get_function(self, symbol: str) -> Function:
        return self._functions[symbol]

    def create_location_snapshot(self, path: str) -> NoReturn:
        from triton_riscv.errors import SettingError

        raise SettingError("USE_IR_LOC is set, but the portable front end cannot rewrite locations")


def parse_mlir_module(path: str, context: object) -> "ParsedModule":
    return ParsedModule(path)


class ParsedModule(Module):
    """One from a file. Triton asks it only for its kernel's name and types."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)  # which cannot look like an option
        super().__init__(Location(), _optimise([self._path, *_WITH_LOCATIONS]))

    @functools.cached_property
    def _entry(self) -> tuple[str, list[str]]:
        from triton_riscv.errors import CompileError

        generic = _optimise(["--mlir-print-op-generic"], str(self))
        for types, name, private in _FUNCTION.findall(generic):
            if not private:
                return unquoted(name), [_as_parameter(type) for type in types.split(", ") if type]
        raise CompileError(f"{self._path} has no public function")

    def get_entry_func_name(self) -> str:
        return self._entry[0]

    def get_function(self, symbol: str) -> Any:
        return self._entry

    def get_function_signature(self, function: tuple[str, list[str]]) -> list[str]:
        return function[1]


def _as_parameter(type: str) -> str:
    """As Triton spells it for a launcher: `*f32`, `tensordesc<f32[8, 16]>`."""
    if descriptor := re.fullmatch(r"!tt\.tensordesc<((?:\d+x)+)(.*)>", type):
        return f"tensordesc<{descriptor[2]}[{', '.join(descriptor[1].split('x')[:-1])}]>"
    return re.sub(r"^!tt\.ptr<(.*)>$", r"*\1", type)


def _optimise(flags: Sequence[str], text: str = "") -> str:
    from triton_riscv.errors import CompileError
    from triton_riscv.system import programs
    from triton_riscv.tools import installed_tools

    quiet = ("--mlir-disable-threading", "--mlir-print-op-on-diagnostic=false", "--verify-each=0")
    command = [str(installed_tools().path("opt")), *quiet, *flags]
    done = programs.run(command, text=text, failure=CompileError, check=False)
    if done.returncode:
        ending = programs.ending(done.returncode)
        raise CompileError(f"{done.stderr.strip()}\ntriton-riscv-opt {ending}")
    return done.stdout
