"""Runs a generated kernel under each lowering, and checks all of memory against NumPy."""

import os
import runpy
from unittest.mock import patch

import numpy as np
import triton.language as tl

from language.generator.helpers import Memory, cast
from language.generator.program import FLOATS, REGION
from triton_riscv import compile_ttir, from_numpy


def random_elements(rng, dtype, count):
    if dtype in FLOATS:
        numbers = rng.standard_normal(count) * 20
        special = rng.choice([0, -0.0, 1, np.inf, -np.inf, np.nan, 1e-40, 6e-8, 65504], count)
        return cast(np.where(rng.random(count) < 0.03, special, numbers), dtype)
    if dtype == "int1":
        return rng.random(count) < 0.6
    anything = rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)
    return cast(np.where(rng.random(count) < 0.5, anything, rng.integers(-4, 9, count)), dtype)


def initial_state(program):
    """The storages by type, and the outputs by name."""
    rng = np.random.default_rng(program.seed)
    state = Memory()
    for dtype in sorted({dtype for dtype, _ in program.pointers.values()}):
        state[dtype] = np.resize(random_elements(rng, dtype, 4099), program.programs * REGION)
    for name, x in program.outputs.items():
        state[name] = cast(np.full((program.programs, *x.shape), 96), x.dtype)
    return state


def run_reference(program, reference, initial):
    state = Memory({name: array.copy() for name, array in initial.items()})
    offsets = [np.int64(offset) for _, offset in program.pointers.values()]
    outputs = [state[name] for name in program.outputs]
    for number in range(program.programs):
        reference(state, number, *offsets, *outputs, *program.scalars.values())
    return state


def run_kernel(program, launch, initial):
    types = {
        name: program.outputs[name].dtype if name in program.outputs else name for name in initial
    }
    halved = [name for name in initial if types[name] == "bfloat16"]
    state = {name: array.copy() for name, array in initial.items()}
    state |= {name: (state[name].view(np.uint32) >> 16).astype(np.uint16) for name in halved}
    views = [*program.pointers.values(), *((name, 0) for name in program.outputs)]
    tensors = [from_numpy(state[name][start:], getattr(tl, types[name])) for name, start in views]
    launch(*tensors, *program.scalars.values())
    return state | {name: (state[name].astype(np.uint32) << 16).view(np.float32) for name in halved}


def compare(program, path, lowerings=("vector", "scalar")):
    path.write_text(program.source())
    functions = runpy.run_path(str(path))
    with np.errstate(all="ignore"):
        initial = initial_state(program)
        expected = run_reference(program, functions["reference"], initial)
    grid, compiled = (program.programs,), None

    def launch(*arguments):
        nonlocal compiled
        if compiled is None:
            compiled = functions["kernel"][grid](*arguments, enable_fp_fusion=False)
            return
        # Triton's front end is slow, and need not run again.
        kinds = compiled.src.signature.values()
        again = compile_ttir(compiled.asm["ttir"], enable_fp_fusion=False)
        again[grid](*(value for value, kind in zip(arguments, kinds) if kind != "constexpr"))

    for lowering in lowerings:
        with patch.dict(os.environ, TRITON_RISCV_LOWERING=lowering):
            state = run_kernel(program, launch, initial)
        for name, actual in state.items():
            if not np.array_equal(actual, expected[name], equal_nan=True):
                np.testing.assert_array_equal(actual, expected[name], f"{name}, {lowering}: {path}")
