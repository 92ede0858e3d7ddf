"""Kernels that `tl.static_range` makes as long as one likes."""
# Triton reads a kernel's annotations as its own types.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import triton
import triton.language as tl


@triton.jit
def masked_copies(x, out, n, STEPS: tl.constexpr, BLOCK: tl.constexpr):
    for step in tl.static_range(STEPS):
        i = step * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + i, tl.load(x + i, i < n), i < n)


@triton.jit
def recurrence(x, out, n, STEPS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    state = tl.zeros((BLOCK,), tl.float32)
    for step in tl.static_range(STEPS):
        state = state * 0.5 + tl.load(x + step * n + i, i < n, 0.0)
        tl.store(out + step * n + i, state, i < n)


@triton.jit
def filter_taps(x, out, n, STEPS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for tap in tl.static_range(STEPS):
        j = i + (tap - STEPS // 2)
        total += tl.load(x + j, (j >= 0) & (j < n), 0.0) * (1.0 / (tap + 1))
    tl.store(out + i, total, i < n)


@triton.jit
def branches(x, out, n, STEPS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for step in tl.static_range(STEPS):
        if step < n:
            total += tl.load(x + step * BLOCK + i)
            tl.store(out + step * BLOCK + i, total)
