"""A size as a C expression."""

from collections.abc import Mapping
from functools import reduce

import sympy

from ...errors import CompileError
from ...model_ir.sizes import is_fixed, is_float

_OPERATORS = {
    "Add": "+",
    "Mul": "*",
    "And": "&&",
    "Or": "||",
    "Equality": "==",
    "Unequality": "!=",
    "LessThan": "<=",
    "StrictLessThan": "<",
    "GreaterThan": ">=",
    "StrictGreaterThan": ">",
}
# By name, as torch has classes of its own for most. The functions are those of plan.h.
_FUNCTIONS = {
    "Min": "size_min",
    "Max": "size_max",
    "FloorDiv": "size_div",
    "CleanDiv": "size_div",
    "Mod": "size_mod",
    "PythonMod": "size_mod",
}
_OF_FLOATS = {
    "Min": "fmin({})",
    "Max": "fmax({})",
    "Pow": "pow({})",
    "FloatPow": "pow({})",
    "Abs": "fabs({})",
    "ToFloat": "((double){})",
    "TruncToFloat": "trunc({})",
    "TruncToInt": "((int64_t){})",
    "RoundToInt": "llrint({})",
    **dict.fromkeys(("floor", "FloorToInt"), "((int64_t)floor({}))"),
    **dict.fromkeys(("ceiling", "CeilToInt"), "((int64_t)ceil({}))"),
    **{f"OpaqueUnaryFn_{name}": f"{name}({{}})" for name in ("sqrt", "exp", "log", "log2")},
}


def c_expression(size: sympy.Basic, symbols: Mapping[sympy.Symbol, str]) -> str:
    """In 64-bit arithmetic, given the C for each symbol."""
    kind = type(size).__name__
    if kind in ("bool", "BooleanTrue", "BooleanFalse"):
        return f"{int(bool(size))}L"
    if is_fixed(size):
        return f"{int(size)}L" if kind == "int" or size.is_Integer else f"({float(size).hex()})"
    if size in symbols:
        return f"double_of({symbols[size]})" if is_float(size) else symbols[size]
    if kind == "Piecewise":
        cases = ([c_expression(part, symbols) for part in case] for case in size.args)
        return f"({''.join(f'{when} ? {value} : ' for value, when in cases)}0)"
    has_floats = kind == "ToFloat" or any(map(is_float, size.args))
    if kind in ("floor", "ceiling", "FloorToInt", "CeilToInt") and (
        not has_floats or type(size.args[0]).__name__ == "IntTrueDiv"
    ):
        return _rounded(size.args[0], symbols, up=kind.lower().startswith("ceil"))
    if kind in ("Add", "Mul") and not has_floats and size.as_numer_denom()[1] != 1:
        return _rounded(size, symbols, up=False)
    parts = [c_expression(part, symbols) for part in size.args]
    if kind in _OPERATORS:
        return f"({f' {_OPERATORS[kind]} '.join(parts)})"
    if kind in ("IntTrueDiv", "FloatTrueDiv"):
        return f"((double){parts[0]} / {parts[1]})"
    if kind in _OF_FLOATS and has_floats:
        call = _OF_FLOATS[kind].format
        return reduce(lambda a, b: call(f"{a}, {b}"), parts) if parts[1:] else call(*parts)
    if kind == "Not":
        return f"(!{parts[0]})"
    if kind in _FUNCTIONS:
        return reduce(lambda left, right: f"{_FUNCTIONS[kind]}({left}, {right})", parts)
    if kind in ("Pow", "PowByNatural") and is_fixed(size.args[1]) and size.args[1] > 0:
        return f"({' * '.join([parts[0]] * int(size.args[1]))})"
    if kind == "CeilDiv":
        return f"(-size_div(0 - {parts[0]}, {parts[1]}))"
    if kind == "ModularIndexing":
        return f"size_mod(size_div({parts[0]}, {parts[1]}), {parts[2]})"
    if kind == "Identity":
        return parts[0]
    why = f"{kind} has no form in C" if parts else "it does not follow from the inputs' shapes"
    raise CompileError(f"cannot export the size {size}: {why}")


def _rounded(quotient: sympy.Basic, symbols: Mapping[sympy.Symbol, str], *, up: bool) -> str:
    is_division = type(quotient).__name__ == "IntTrueDiv"
    above, below = quotient.args if is_division else quotient.as_numer_denom()
    above, below = c_expression(above, symbols), c_expression(below, symbols)
    return f"(-size_div(0 - {above}, {below}))" if up else f"size_div({above}, {below})"
