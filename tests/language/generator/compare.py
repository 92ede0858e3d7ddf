"""Runs a generated kernel under each lowering, and checks all of memory against NumPy."""

import os
from unittest.mock import patch

import numpy as np
import triton.language as tl

from language.generator.elements import cast
from language.generator.guards import Guarded
from language.generator.twins import Leeway, Memory
from support.worker import WrongResultError
from triton_riscv import compile_ttir, from_numpy


def compare(program, path, lowerings=("vector", "scalar")):
    source, functions = program.source(), {"__name__": path.stem}
    path.write_text(source)
    exec(compile(source, path, "exec"), functions)
    initial = _initial_memory(program)
    grid, compiled = (program.programs,), None

    def launch(*arguments):
        nonlocal compiled
        if compiled is None:
            # Triton would write out its checks for overflow, only to drop them again.
            options = {"enable_fp_fusion": False, "sanitize_overflow": False}
            compiled = functions["kernel"][grid](*arguments, **options)
            return
        # Triton's front end is slow, and need not run again.
        kinds = compiled.src.signature.values()
        again = compile_ttir(compiled.asm["ttir"], enable_fp_fusion=False)
        again[grid](*(value for value, kind in zip(arguments, kinds) if kind != "constexpr"))

    for lowering in lowerings:
        with patch.dict(os.environ, TRITON_RISCV_LOWERING=lowering):
            leeway = Leeway(_run_kernel(program, launch, initial, lowering))
        expected = _run_reference(program, functions["reference"], initial, leeway)
        for name, actual in leeway.actual.items():
            check(actual, expected[name], leeway.zero_signs, f"{lowering}: tensor {name}")


def check(actual, expected, any_zero, what):
    """Bit for bit, but all NaNs are alike."""
    if actual.tobytes() == expected.tobytes():
        return
    wrong = (actual != expected) & ((actual == actual) | (expected == expected))
    if actual.dtype.kind == "f" and not any_zero:
        wrong |= (expected == 0) & (np.signbit(actual) != np.signbit(expected))
    if wrong.any():
        places = np.flatnonzero(wrong)[:6]
        raise WrongResultError(
            f"{what} is wrong in {wrong.sum()} of {wrong.size} places: at {places.tolist()} "
            f"it has {actual[places].tolist()}, not {expected[places].tolist()}"
        )


@np.errstate(all="ignore")
def _initial_memory(program):
    rng, memory = np.random.default_rng(program.seed), Memory()
    for name, tensor in program.tensors.items():
        count = program.programs * tensor.region
        memory[name] = np.resize(cast(tensor.fill(rng, tensor.dtype, count), tensor.dtype), count)
    return memory


@np.errstate(all="ignore")
def _run_reference(program, reference, initial, leeway):
    memory = Memory({name: array.copy() for name, array in initial.items()})
    offsets = [np.int64(offset) for _, offset in program.pointers.values()]
    scalars = program.scalars().values()
    for number in range(program.programs):
        reference(memory, leeway, program.known, number, *offsets, *scalars)
    return memory


def _run_kernel(program, launch, initial, lowering):
    rng, tensors = np.random.default_rng(program.seed), {}
    halved = [name for name, tensor in program.tensors.items() if tensor.dtype == "bfloat16"]
    for name, array in initial.items():
        bits = (array.view(np.uint32) >> 16).astype(np.uint16) if name in halved else array
        tensors[name] = Guarded(bits, fenced_at_end=rng.random() < 0.7)
    pointers = [
        from_numpy(tensors[name].array[start:], getattr(tl, program.tensors[name].dtype))
        for name, start in program.pointers.values()
    ]
    launch(*pointers, *program.scalars().values())
    memory = Memory()
    for name, guarded in tensors.items():
        if not guarded.is_intact():
            raise WrongResultError(f"{lowering}: a store went outside tensor {name}")
        bits = guarded.array
        memory[name] = (bits.astype(np.uint32) << 16).view(np.float32) if name in halved else bits
    return memory
