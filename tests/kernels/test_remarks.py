"""TRITON_RISCV_REMARKS names each slow path with its source line."""

import inspect

import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def fast_kernel(x):
    i = tl.arange(0, 256)
    tl.store(x + i, tl.load(x + i) + 1)


@triton.jit
def gather_kernel(x):
    i = tl.arange(0, 16)
    v = tl.load(x + i * i)  # slow
    tl.store(x + i, v)


@triton.jit
def scan_kernel(x):
    i = tl.arange(0, 8)
    v = tl.cumsum(tl.load(x + i), 0)  # slow
    tl.store(x + i, v)


@triton.jit
def crowded_kernel(x):
    i = tl.arange(0, 256)
    powers = (tl.load(x + i),)
    for k in tl.static_range(48):
        powers += (powers[k] * powers[k] + 1,)
    v = powers[48]
    for k in tl.static_range(48):
        v = v * powers[47 - k] + 1  # slow
    tl.store(x + i, v)


def remarks(kernel, monkeypatch, capfd):
    monkeypatch.setenv("TRITON_RISCV_TARGET", "qemu")
    monkeypatch.setenv("TRITON_RISCV_LOWERING", "vector")
    monkeypatch.setenv("TRITON_RISCV_MARCH", "rv64gcv")
    monkeypatch.setenv("TRITON_RISCV_REMARKS", "1")
    kernel[(1,)](torch.zeros(256))
    return [line for line in capfd.readouterr().err.splitlines() if ": remark: " in line]


def test_a_fast_kernel_has_none(monkeypatch, capfd):
    assert remarks(fast_kernel, monkeypatch, capfd) == []


@pytest.mark.parametrize(
    "kernel, reason",
    [(gather_kernel, "gather"), (scan_kernel, "scalar loop"), (crowded_kernel, "spilled tile")],
)
def test_a_slow_path_is_named_at_its_line(kernel, reason, monkeypatch, capfd):
    lines, first = inspect.getsourcelines(kernel.fn)
    (line,) = (first + n for n, text in enumerate(lines) if "# slow" in text)
    assert any(
        remark.startswith(f"{__file__}:{line}:") and f"remark: {reason}: " in remark
        for remark in remarks(kernel, monkeypatch, capfd)
    )
