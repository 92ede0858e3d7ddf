"""Makes the kernel of a seed, from statements of every kind."""

from random import Random

from language.generator import (
    accesses,
    accumulators,
    arithmetic,
    control,
    dots,
    products,
    reductions,
    shapes,
)
from language.generator.program import Program

_PLAIN = tuple(
    statement
    for kind in (accesses, accumulators, arithmetic, dots, products, reductions, shapes)
    for statement in kind.STATEMENTS
)
# A kernel costs time by its length, and most faults need only one or two statements.
_LENGTHS = (1,) * 12 + (2,) * 6 + (3, 5)


def statements_of(seed):
    return tuple(range(Random(f"length {seed}").choice(_LENGTHS)))


def build(seed, statements=None):
    """Each statement has a random stream of its own, so a kernel shrinks by leaving some out."""
    p = Program(seed, _write_statement)
    for statement in statements or statements_of(seed):
        p.random = Random(f"{seed} {statement}")
        p.write_statement()
    p.finish()
    return p


def _write_statement(p):
    p.pick(_PLAIN + control.STATEMENTS if p.depth < 2 else _PLAIN)(p)
