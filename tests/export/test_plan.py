"""Where buffers go, and sizes as C."""

import random
import subprocess
from itertools import combinations

import pytest
import sympy
from torch.utils._sympy import functions as of_floats
from torch.utils._sympy.functions import CeilDiv, FloorDiv, Max, Min, Mod, PythonMod

from triton_riscv import CompileError
from triton_riscv.export.codegen.expressions import c_expression
from triton_riscv.export.machine import Machine
from triton_riscv.export.plan.memory_planning import share_slots

N = sympy.Symbol("n", integer=True, positive=True)


def test_buffers_in_one_slot_are_never_live_together():
    chance = random.Random(0)
    for _ in range(100):
        starts = [chance.randrange(30) for _ in range(25)]
        lives = {key: (start, start + chance.randrange(6)) for key, start in enumerate(starts)}
        slots = share_slots(lives, {key: chance.randrange(100) for key in lives})
        assert sorted(key for slot in slots for key in slot) == list(lives)
        for slot in slots:
            for first, second in combinations(sorted(map(lives.get, slot)), 2):
                assert first[1] < second[0]


def test_a_chain_needs_two_slots():
    lives = {step: (step, step + 1) for step in range(50)}
    assert len(share_slots(lives, dict.fromkeys(lives, 1))) == 2


def test_c_computes_sizes_as_sympy_does(tmp_path):
    sizes = [
        *(3 * N**2 - 7, 2**33 * N, Max(1, N - 4, 9 - N), Min(N, 6), sympy.Max(N, 3)),
        *(FloorDiv(N - 6, 4), -FloorDiv(N, -3), CeilDiv(N, 4), Mod(N, 3), PythonMod(N - 7, 5)),
        *(sympy.floor(N / 3 + sympy.Rational(1, 2)), sympy.ceiling(N / 4), N * (N + 1) / 2),
        *(sympy.Eq(Mod(N, 2), 0), sympy.Ne(N, 3) & (N < 8), (N >= 9) | (N <= 2)),
        sympy.Piecewise((1, sympy.Eq(N, 2)), (N, N > 6), (0, True)),
        of_floats.TruncToInt(1.5 * of_floats.ToFloat(N)),
        of_floats.CeilToInt(of_floats.FloatTrueDiv(of_floats.ToFloat(N), 2.5)),
        of_floats.RoundToInt(of_floats.IntTrueDiv(N, 2)),
        of_floats.FloorToInt(of_floats.OpaqueUnaryFn_sqrt(of_floats.ToFloat(N))),
    ]
    prints = "".join(f'printf("%ld ", (long){c_expression(size, {N: "n"})});' for size in sizes)
    (tmp_path / "sizes.c").write_text(
        f'#include "model/plan.h"\n#include <stdio.h>\n'
        f"int main(void) {{ for (int64_t n = 1; n < 12; n++) {{ {prints} }} }}"
    )
    subprocess.run(
        [*Machine(None, None, host=True).cc, "sizes.c", "-lm", "-o", "sizes"], check=True
    )
    expected = [size.subs(N, n) for n in range(1, 12) for size in sizes]
    expected = [int(value if value.is_number else bool(value)) for value in expected]
    assert list(map(int, subprocess.check_output(["./sizes"]).split())) == expected


def test_a_size_that_nothing_determines_is_refused():
    with pytest.raises(CompileError, match="the size u0: it does not follow from the inputs"):
        c_expression(2 * sympy.Symbol("u0"), {N: "n"})
