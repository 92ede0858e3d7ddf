"""Branches and loops, with values and pointers that cross them."""

from language.generator.addresses import shared_address
from language.generator.arithmetic import combine


def carried(p):
    """New variables for a branch or a loop to assign; two alike can trade places."""
    starts = [p.some() for _ in range(p.pick((1, 1, 2)))]
    if p.chance(0.3):
        starts.append(p.value(starts[0].dtype, starts[0].shape))
    if p.chance(0.4):
        starts.append(shared_address(p, p.pick(p.types), starts[0].shape, distinct=True))
    return [
        p.define(x.dtype, x.shape, x.name, pointer=True, distinct=True)
        if x.pointer
        else p.define(x.dtype, x.shape, x.name)
        for x in starts
    ]


def body(p, variables):
    for _ in range(p.pick((0, 0, 1, 1, 2))):
        p.write_statement()
    updates = []
    for x in variables:
        if x.pointer and p.chance(0.8):
            updates.append(f"{x} + {p.number(p.pick((1, 4, 16, -3)))}")
        elif x.pointer:
            updates.append(shared_address(p, x.dtype, x.shape, distinct=True))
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
    p.write_statement()


STATEMENTS = (if_else, if_else, for_loop, for_loop, for_loop, while_loop, early_return)
