"""Writes one module for each seed. A statement is kept if eager torch can run it."""

import functools
import random
import warnings
from typing import NamedTuple

import torch

from export.generator.statements import HOLDERS, KINDS, SHARED
from export.generator.values import sample

_DTYPES = [torch.float32] * 6 + [
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.int32,
    torch.int64,
]
_LAYOUTS = ["dense"] * 3 + ["transposed", "gaps"]
_VARIABLES = ["a", "b", "c"]
_SOURCE = """import torch
import torch.nn.functional as F
from torch import nn

from export.generator.values import sample


class Generated(nn.Module):
    def __init__(self):
        super().__init__()
        {holdings}

    def forward(self, x, y):
        a, b, c = x, y, {first}
        {body}
        return a, b, c
"""


class Design(NamedTuple):
    seed: int
    dtype: torch.dtype
    extreme: bool
    layout: str
    shapes: tuple  # of x and y, with a name for each dynamic size
    calls: list  # the dynamic sizes of each
    held: list  # the expression for each tensor of the module's
    holdings: list
    shares_memory: bool
    body: list

    def source(self, statements=None):
        body = self.body if statements is None else [self.body[at] for at in statements]
        lines = {"holdings": self.holdings, "body": body}
        joined = {name: "\n        ".join(text) for name, text in lines.items()}
        return _SOURCE.format(first=self.held[0], **joined)

    def inputs(self, call, sizes, *, dense=False):
        options = {"extreme": self.extreme, "layout": "dense" if dense else self.layout}
        return [
            sample(
                f"{self.seed} {call} {at}", [sizes.get(n, n) for n in shape], self.dtype, **options
            )
            for at, shape in enumerate(self.shapes)
        ]


def instance(source, file="<generated>"):
    names = {"__name__": "generated"}
    exec(compile(source, file, "exec"), names)
    return names["Generated"]()


@functools.lru_cache(maxsize=1)
def design_of(seed):
    chance = random.Random(seed)
    shapes, calls = _choose_shapes(chance)
    dtype, extreme, layout = chance.choice(_DTYPES), chance.random() < 0.4, chance.choice(_LAYOUTS)
    design = Design(seed, dtype, extreme, layout, shapes, calls, [], [], False, [])
    for _ in range(chance.randint(1, 4)):
        design = _with_tensor(design, chance)
    for _ in range(chance.randint(3, 8)):
        kind = chance.choice(KINDS)
        attempts = (_with_statement(design, chance.choice(kind), chance) for _ in range(12))
        design = next(filter(_runs, attempts), design)
    return design


def _choose_shapes(chance):
    """Returns the inputs' shapes, and the dynamic sizes in each call."""
    fixed = [(4,), (4, 4), (), (1, 4)]
    if chance.random() < 0.65:
        return (chance.choice([(4,), (4, 4), (3, 4)]), chance.choice(fixed)), [{}] * 4
    x, y = chance.choice([("n", 4), ("n", 4), ("n",), (4, "n")]), chance.choice(fixed)
    y = chance.choices([y, x, ("m", 4)], [8, 3, 1])[0]
    n, m = (chance.sample([0, 1, 2, chance.choice([4, 7])], 4) for _ in range(2))
    return (x, y), [{"n": n, "m": m} for n, m in zip(n, m, strict=True)]


def _with_tensor(design, chance):
    name, shared = f"t{len(design.held)}", design.held and chance.random() < 0.2
    path = chance.choice([*HOLDERS, *["self.{name}"] * 5])
    if shared:
        value = chance.choice(SHARED).format(s=chance.choice(design.held))
    else:
        shape = chance.choice([(4,), (4,), (4, 4), (4, 4), (), (1,)])
        extreme = design.extreme and chance.random() < 0.3
        options = f"extreme={extreme}, layout={chance.choice(_LAYOUTS)!r}"
        value = f"sample({chance.randrange(1000)}, {shape}, {design.dtype}, {options})"
    fields = {"name": name, "value": value, "is_float": design.dtype.is_floating_point}
    holding = chance.choice(HOLDERS[path]).format(**fields)
    more = design._replace(
        held=[*design.held, path.format(name=name)],
        holdings=[*design.holdings, holding],
        shares_memory=bool(design.shares_memory or shared),
    )
    return more if _runs(more) else design


def _with_statement(design, template, chance):
    tensors = _VARIABLES * 2 + design.held + ["x", "y"]
    names = {letter: chance.choice(tensors) for letter in "pqr"}
    names |= {"s": chance.choice(design.held), "t": chance.choice(design.held)}
    names |= {"v": chance.choice(_VARIABLES), "w": chance.choice(design.held * 2 + _VARIABLES)}
    return design._replace(body=[*design.body, template.format(**names)])


def _runs(design):
    """With dynamic sizes that equal no others, and leaving each held tensor's shape and dtype."""

    def types(module):
        tensors = [eval(path, {"self": module}) for path in design.held]
        return [(tensor.shape, tensor.dtype) for tensor in tensors]

    try:
        with torch.no_grad(), warnings.catch_warnings():
            warnings.filterwarnings("error", "An output with one or more elements was resized")
            module = instance(design.source())
            before = types(module)
            for sizes in {"n": 5, "m": 11}, {"n": 6, "m": 13}:
                module(*design.inputs(0, sizes))
                if types(module) != before:
                    return False
            return True
    except (RuntimeError, LookupError, TypeError, ValueError, UserWarning):
        return False
