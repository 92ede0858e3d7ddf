"""Statements that work element by element."""

from language.generator import elements, layouts
from language.generator.elements import FLOATS, INTEGERS, NUMBERS, TYPES
from language.generator.program import BLOCKS

_LONG_ROWS = ((64,), (1024,), (4, 256), (16, 64))


def extreme(p, name, x, y):
    """The two texts of a "min" or "max", which passes over a NaN or passes it on."""
    if p.chance(0.3):
        kernel = f"tl.{name}imum({x}, {y}, tl.PropagateNan.ALL)"
        return kernel, f"leeway.extreme(np.{name}imum, {x}, {y})"
    return f"tl.{name}imum({x}, {y})", f"leeway.extreme(np.f{name}, {x}, {y})"


def combine(p, x, y):
    forms = [(f"{x} {operator} {y}", None) for operator in ("&|^" if x.dtype == "int1" else "+-*")]
    if x.dtype != "int1":
        forms += [extreme(p, name, x, y) for name in ("min", "max")]
    if x.dtype in INTEGERS:
        divisor = f"(({y} & 15) + 1)"
        forms += [(f"{x} {operator} {y}", None) for operator in "&|^"]
        forms += [(f"{x} {shift} ({y} & 7)", None) for shift in ("<<", ">>")]
        forms += [(f"{x} // {divisor}", f"truncated_quotient({x}, {divisor})")]
        forms += [(f"{x} % {divisor}", f"np.fmod({x}, {divisor})")]
    if x.dtype in FLOATS:
        # The sign of a zero may be open, and must not become that of an infinity.
        forms += [(f"{x} / ({y} + 0.0)", None)]
    return p.define(x.dtype, x.shape, *p.pick(forms))


def binary(p):
    x = p.some()
    combine(p, x, p.value(x.dtype, x.shape))


def divide_by_scalar(p):
    x = p.load_of(p.pick((elements.anything, elements.any_bits)), "float32", p.pick(_LONG_ROWS))
    shape = (*x.shape[:-1], 1) if len(x.shape) > 1 else ()
    divisor = p.load_of(p.pick((elements.anything, elements.any_bits)), "float32", shape)
    p.define("float32", x.shape, f"{x} / {divisor}")


def unary(p):
    x = p.some(NUMBERS)
    forms = [(f"-{x}", None), (f"tl.abs({x})", f"abs({x})"), (f"{x} * 3", None)]
    if x.dtype in FLOATS:  # each looks like something simpler, but for a zero, an infinity or NaN
        tempting = ("{x} + 0.0", "{x} + -0.0", "0.0 - {x}", "{x} * 0.0", "{x} * -1.0", "{x} - {x}")
        forms += [(form.format(x=x), None) for form in tempting]
    if x.dtype in ("float32", "float64"):
        forms += [(f"tl.{name}({x})", f"np.{name}({x})") for name in ("floor", "ceil", "sqrt")]
    p.define(x.dtype, x.shape, *p.pick(forms))


def select(p):
    x = p.some(NUMBERS)
    test = f"{x} {p.pick(('<', '<=', '>', '>=', '==', '!='))} {p.value(x.dtype, x.shape)}"
    dtype = p.pick(p.types)
    condition = p.use(p.define("int1", x.shape, test))
    operands = f"{condition}, {p.value(dtype, x.shape)}, {p.value(dtype, x.shape)}"
    p.define(dtype, x.shape, f"tl.where({operands})", f"np.where({operands})")


def convert(p):
    p.unused.append(p.cast(p.some(), p.pick(TYPES)))


def round_to_integer(p):
    x = p.some(("float32",), BLOCKS)
    inside = p.use(
        p.define(
            "float32",
            x.shape,
            f"tl.where(tl.abs({x}) < 100, {x}, 2.5)",
            f"np.where(abs({x}) < 100, {x}, 2.5)",
        )
    )
    dtype = p.pick(("int8", "int32"))
    p.define(dtype, x.shape, f"tl.extra.libdevice.rint({inside})", f"np.rint({inside})")


def branch_per_element(p):
    x = p.some(("int32", "int64", "float32"), BLOCKS)
    y = p.value(x.dtype, x.shape)
    kernel = f"tl.map_elementwise(clipped_difference, {x}, {y})"
    p.define(x.dtype, x.shape, kernel, f"np.where({x} < {y}, {y}, {x} - {y})")


def counter(p):
    """An index as data, which wraps whatever its type."""
    shape = p.shape(p.pick(BLOCKS))
    index = layouts.position(p, shape, p.random.randrange(len(shape)), odd=True)
    x = p.define(index.dtype.name, index.values.shape, index.text, p.given(index.values))
    p.unused.append(p.cast(x, p.pick(NUMBERS)))


STATEMENTS = (
    *(binary, unary) * 3,
    *(select, convert) * 2,
    branch_per_element,
    counter,
    divide_by_scalar,
    round_to_integer,
)
