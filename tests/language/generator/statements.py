"""The statements that generated kernels are made of, each with its meaning in NumPy."""

import math
from random import Random

from language.generator.program import FLOATS, INTEGERS, MAX_ELEMENTS, TYPES, Program

NUMBERS = (*INTEGERS, *FLOATS)
BLOCKS = (1, 1, 2, 2, 3)  # ranks


def build(seed, statement_seeds):
    """Each statement has a seed of its own, so that Hypothesis can shrink by dropping some."""
    p = Program(seed)
    for statement_seed in statement_seeds:
        p.random = Random(f"{seed} {statement_seed}")
        statement(p)
    p.finish()
    return p


def statement(p):
    p.pick(PLAIN + CONTROL if p.depth < 2 else PLAIN)(p)


def load(p):
    p.unused.append(p.load(p.pick(p.types), p.shape()))


def store(p):
    x = p.some(p.types)
    address, mask = p.address(x.dtype, x.shape, distinct=True), p.mask(x.shape)
    operands = f"{address}, {x}, {mask}"
    p.line(f"tl.store({operands})", f"memory.store({x.dtype!r}, {operands})")


def update_in_place(p):
    """Loads, computes and stores with one mask, often through pointers that overlap."""
    dtype, shape = p.pick(p.types), p.shape(p.pick(BLOCKS))
    offset, mask = " + ".join(p.strided(shape)), p.mask(shape)
    source, target = (
        p.use(p.define(dtype, shape, f"{p.base(dtype)} + {offset}", pointer=True, distinct=True))
        for _ in range(2)
    )
    operands = f"{source}, {mask}, {0 if mask else None}"
    x = p.define(dtype, shape, f"tl.load({operands})", f"memory.load({dtype!r}, {operands})")
    if p.chance(0.7):
        p.use(x)
    operands = f"{target}, {p.use(combine(p, x, p.value(dtype, shape)))}, {mask}"
    p.line(f"tl.store({operands})", f"memory.store({dtype!r}, {operands})")


def atomic(p):
    x = p.some(("int32", "int64", "uint32"))
    name, function = p.pick((("add", "add"), ("max", "maximum"), ("xor", "bitwise_xor")))
    operands = f"{p.address(x.dtype, x.shape)}, {x}, {p.mask(x.shape)}"
    p.line(
        f"tl.atomic_{name}({operands})", f"memory.update(np.{function}, {x.dtype!r}, {operands})"
    )


def choose_pointers(p):
    dtype, shape = p.pick(p.types), p.shape()
    operands = f"{p.value('int1', shape)}, {p.address(dtype, shape)}, {p.address(dtype, shape)}"
    p.define(dtype, shape, f"tl.where({operands})", f"np.where({operands})", pointer=True)


def combine(p, x, y):
    forms = [(f"{x} {operator} {y}", None) for operator in ("&|^" if x.dtype == "int1" else "+-*")]
    if x.dtype != "int1":
        forms += [(f"tl.{m}imum({x}, {y})", f"np.f{m}({x}, {y})") for m in ("min", "max")]
    if x.dtype in INTEGERS:
        divisor = f"(({y} & 15) + 1)"
        forms += [(f"{x} {operator} {y}", None) for operator in "&|^"]
        forms += [(f"{x} {shift} ({y} & 7)", None) for shift in ("<<", ">>")]
        forms += [(f"{x} // {divisor}", f"truncated_quotient({x}, {divisor})")]
        forms += [(f"{x} % {divisor}", f"np.fmod({x}, {divisor})")]
    if x.dtype in FLOATS:
        divisor = f"tl.maximum(tl.abs({y}), 0.5)", f"np.fmax(abs({y}), 0.5)"
        forms += [(f"{x} / {divisor[0]}", f"{x} / {divisor[1]}")]
    return p.define(x.dtype, x.shape, *p.pick(forms))


def binary(p):
    x = p.some()
    combine(p, x, p.value(x.dtype, x.shape))


def unary(p):
    x = p.some(NUMBERS)
    forms = [(f"-{x}", None), (f"tl.abs({x})", f"abs({x})"), (f"{x} * 3", None)]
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


def branch_per_element(p):
    x = p.some(("int32", "int64", "float32"), BLOCKS)
    y = p.value(x.dtype, x.shape)
    kernel = f"tl.map_elementwise(clipped_difference, {x}, {y})"
    p.define(x.dtype, x.shape, kernel, f"np.where({x} < {y}, {y}, {x} - {y})")


def summable(p, x):
    """Something like x whose sum does not depend on the order."""
    return x if x.dtype in INTEGERS else p.small(p.pick(("float32", "float64")), x.shape)


def reduce(p):
    x = p.some(NUMBERS, BLOCKS)
    axis, keep = p.pick((None, *range(len(x.shape)), len(x.shape) - 1)), p.chance(0.5)
    shape = [1 if axis in (None, i) else n for i, n in enumerate(x.shape)]
    if not keep:
        shape = [n for i, n in enumerate(x.shape) if axis not in (None, i)]
    ours, theirs = f"{axis}, keep_dims={keep}", f"{axis}, keepdims={keep}"
    kind = p.pick(("sum", "sum", "max", "min", "argmax", "argmin", "xor", "compound"))
    if kind == "sum":
        x = summable(p, x)
        p.define(x.dtype, shape, f"tl.sum({x}, {ours})", f"np.sum({x}, {theirs})")
    elif kind in ("max", "min"):
        p.define(x.dtype, shape, f"tl.{kind}({x}, {ours})", f"np.f{kind}.reduce({x}, {theirs})")
    elif kind.startswith("arg") and axis is not None:
        x = summable(p, x)  # without NaN
        p.define("int32", shape, f"tl.{kind}({x}, {ours})", f"np.{kind}({x}, {theirs})")
    else:
        x = x if x.dtype in INTEGERS else p.cast(x, "int32")
        forms = f"tl.xor_sum({x}, {ours})", f"np.bitwise_xor.reduce({x}, {theirs})"
        if kind != "xor":
            kernel = f"tl.reduce({x}, {axis}, compound, keep_dims={keep})"
            forms = kernel, f"np.prod({x} + 1, {theirs}) - 1"
        p.define(x.dtype, shape, *forms)


def scan(p):
    x = summable(p, p.some(NUMBERS, BLOCKS))
    axis, reverse = p.random.randrange(len(x.shape)), p.chance(0.3)
    if x.dtype in INTEGERS and p.chance(0.4):
        scales = p.value(x.dtype, x.shape)
        kernel = f"tl.associative_scan(({scales}, {x}), {axis}, compose, {reverse})[1]"
        p.define(x.dtype, x.shape, kernel, f"recurrence({scales}, {x}, {axis}, {reverse})")
        return
    flip = axis if reverse else ()
    reference = f"np.flip(np.cumsum(np.flip({x}, {flip}), {axis}), {flip})"
    p.define(x.dtype, x.shape, f"tl.cumsum({x}, {axis}, {reverse})", reference)


def permute(p):
    x = p.some(ranks=(2, 2, 3))
    order = tuple(p.random.sample(range(len(x.shape)), len(x.shape)))
    shape = [x.shape[axis] for axis in order]
    p.define(x.dtype, shape, f"tl.permute({x}, {order})", f"np.transpose({x}, {order})")


def reshape(p):
    x = p.some(ranks=BLOCKS)
    shape = [1] * p.pick(BLOCKS)
    while math.prod(shape) < math.prod(x.shape):
        shape[p.random.randrange(len(shape))] *= 2
    p.define(x.dtype, shape, f"{x}.reshape({shape})")


def join_or_split(p):
    x = p.some(ranks=(1, 2))
    if math.prod(x.shape) < MAX_ELEMENTS and (x.shape[-1] == 1 or p.chance(0.5)):
        y = p.value(x.dtype, x.shape)
        p.define(x.dtype, (*x.shape, 2), f"tl.join({x}, {y})", f"np.stack([{x}, {y}], -1)")
    elif x.shape[-1] > 1:
        half = (*x.shape[:-1], x.shape[-1] // 2)
        for side in (0, 1):
            kernel = f"{x}.reshape({(*half, 2)}).split()[{side}]"
            p.define(x.dtype, half, kernel, f"{x}[..., {side}::2]")


def gather(p):
    x = p.some(ranks=(1, 2))
    axis = p.random.randrange(len(x.shape))
    shape = tuple(p.pick((n, max(n // 2, 1))) if i == axis else n for i, n in enumerate(x.shape))
    operands = f"{x}, {p.value('int32', shape)} & {x.shape[axis] - 1}, {axis}"
    p.define(x.dtype, shape, f"tl.gather({operands})", f"np.take_along_axis({operands})")


def histogram(p):
    x, bins = p.some(("int32",), (1,)), p.pick((2, 8, 32))
    inside = f"{x} & {bins - 1}"
    p.define(
        "int32", (bins,), f"tl.histogram({inside}, {bins})", f"np.bincount({inside}, None, {bins})"
    )


def dot(p):
    dtype = p.pick(("float32", "float32", "float16", "bfloat16", "float64", "int8"))
    total = {"float64": "float64", "int8": "int32"}.get(dtype, "float32")
    batch = p.pick(((), (), (), (2,)))
    m, n, k = (p.pick((1, 2, 4, 8, 16, 16) + (() if batch else (32,))) for _ in range(3))
    if dtype == "int8":
        x, y = p.value(dtype, (*batch, m, k)), p.value(dtype, (*batch, k, n))
    else:
        x, y = p.small(dtype, (*batch, m, k)), p.small(dtype, (*batch, k, n))
    start = p.small(total, (*batch, m, n)) if p.chance(0.6) else None
    reference = f"cast({x}, {total!r}) @ cast({y}, {total!r}) + {start or 0}"
    # Triton would fold a later addition into an empty accumulator, and so round it differently.
    kernel = f"tl.dot({x}, {y}, {start}, out_dtype=tl.{total})"
    p.define(total if start else "int32", (*batch, m, n), kernel, reference)


def carried(p):
    """New variables for a branch or a loop to assign; two alike can trade places."""
    starts = [p.some() for _ in range(p.pick((1, 1, 2)))]
    if p.chance(0.3):
        starts.append(p.value(starts[0].dtype, starts[0].shape))
    if p.chance(0.4):
        starts.append(p.address(p.pick(p.types), starts[0].shape, distinct=True))
    # Triton's front end overlooks an assignment between two names of one value.
    return [
        p.define(x.dtype, x.shape, f"{x} + 0", pointer=True, distinct=True)
        if x.pointer
        else p.define(x.dtype, x.shape, f"tl.where(True, {x}, {x})", x.name)
        for x in starts
    ]


def body(p, variables):
    for _ in range(p.pick((0, 1, 1, 2))):
        statement(p)
    updates = []
    for x in variables:
        if x.pointer and p.chance(0.8):
            updates.append(f"{x} + {p.number(p.pick((1, 4, 16, -3)))}")
        elif x.pointer:
            updates.append(p.address(x.dtype, x.shape, distinct=True))
        else:
            y = p.value(x.dtype, x.shape)
            updates.append(combine(p, x, y) if p.chance(0.7) else y)
    p.line(f"{', '.join(map(str, variables))} = {', '.join(map(str, updates))}")
    p.unused += [x for x in variables if x not in p.unused]


def if_else(p):
    variables, condition = carried(p), p.value("int1", ())
    with p.block(f"if {condition}:"):
        body(p, variables)
    if p.chance(0.6):
        with p.block("else:"):
            body(p, variables)


def for_loop(p):
    variables, index = carried(p), p.fresh_name()
    bounds = p.pick(
        (
            p.number(p.pick((0, 1, 2, 3))),
            f"{p.pid}, {p.number(5)}, 2",
            f"{p.number(3)}, 0, -1",
            f"{p.value('int32', ())} & 3",
        )
    )
    with p.block(f"for {index} in range({bounds}):"):
        p.define("int32", (), index)
        body(p, variables)


def while_loop(p):
    variables = carried(p)
    count = p.use(p.define("int32", (), f"{p.value('int32', ())} & 3"))
    with p.block(f"while {count} > 0:"):
        body(p, variables)
        p.line(f"{count} = {count} - 1")


def early_return(p):
    if p.depth == 0:
        p.finish()
        with p.block(f"if {p.value('int1', ())}:"):
            p.line("return")
    load(p)


PLAIN = (
    *(load, store, update_in_place, binary, reduce) * 3,
    *(unary, select, convert, permute, reshape, dot) * 2,
    *(atomic, choose_pointers, branch_per_element, scan, join_or_split, gather, histogram),
)
CONTROL = (if_else, if_else, for_loop, for_loop, for_loop, while_loop, early_return)
