"""Every operation in the wheel's TritonOps.td is lowered, or is one of the stated refusals."""

import inspect
import math
import re
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.language.extra import libdevice
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from support.tensors import check, output, read, write
from triton_riscv import CompileError


def wheel_operations():
    text = Path(triton.__file__).with_name("include") / "triton/Dialect/Triton/IR/TritonOps.td"
    return set(re.findall(r'TT_Op<\s*"([\w.]+)"', text.read_text()))


@triton.jit(noinline=True)
def successor(x):
    return x + 1


@triton.jit
def difference(x, y):
    return x - y


@triton.jit
def numbers_kernel(x, out):
    v = read(x, [16]) + successor(tl.program_id(1)) + tl.num_programs(2)
    v = tl.clamp(tl.div_rn(tl.sqrt_rn(v), tl.fdiv(v, 3.0, approx=True)), 0.0, 9.0)
    v = libdevice.cbrt(tl.map_elementwise(difference, v, v * v)).to(tl.float8e5).to(tl.float32)
    i = v.to(tl.int32, bitcast=True)
    i = tl.gather(tl.umulhi(i, i), tl.histogram(i, 16) & 15, 0)
    doubled = tl.cat(i, i, can_reorder=True).reshape(2, 16).sum(0)
    even, odd = (tl.join(tl.cumsum(i), doubled) + 1).split()
    square = tl.trans(even[:, None] + odd[None, :]).to(tl.float16)
    product = tl.dot_scaled(square, None, "fp16", square, None, "fp16", tl.dot(square, square))
    write(out, product + tl.load(x + tl.arange(0, 1)).item())
    tl.device_print("v", v)
    tl.device_assert(v < 9)


@triton.jit
def memory_kernel(x, out):
    gdc_wait()
    cell = tl.load((out.to(tl.int64) & -8).to(tl.pointer_type(tl.int64))).to(
        tl.pointer_type(tl.int32)
    )
    tl.atomic_store(cell, tl.atomic_cas(cell, tl.atomic_load(cell), tl.atomic_add(cell, 1)))
    tl.atomic_poll(cell, 1)
    tl.debug_barrier()
    gdc_launch_dependents()
    blocks = tl.make_tensor_descriptor(x, [16, 16], [16, 1], [8, 8])
    blocks.store([0, 0], blocks.load([8, 8]))
    blocks.atomic_add([0, 8], blocks.load([8, 0]))
    rows = tl.make_tensor_descriptor(x, [16, 16], [16, 1], [1, 8])
    rows.scatter(rows.gather(tl.arange(0, 8), 0), tl.arange(0, 8), 8)


@pytest.mark.filterwarnings("ignore:tl.cat")
def test_every_operation_of_the_wheel_is_lowered():
    written, read_by_us = set(), set()
    for kernel in (numbers_kernel, memory_kernel):
        stages = kernel.warmup(torch.float32, torch.float32, grid=(1,), debug=True).asm
        assert not re.search(r"\bttg?\.\w", stages["linalg"])
        assert stages["asm"]
        written |= set(re.findall(r"\btt\.([\w.]+)", stages["source"]))
        read_by_us |= set(re.findall(r"\btt\.([\w.]+)", stages["ttir"]))
    operations = wheel_operations()
    assert operations - written == {"elementwise_inline_asm"}
    # Triton itself turns descriptors into pointers. It must not have folded any other away.
    assert not {name for name in operations & written - read_by_us if "descriptor" not in name}


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.fn)
    number = first + next(i for i, line in enumerate(lines) if text in line)
    return f"{Path(__file__).name}:{number}:"


def refusal(kernel, *arguments):
    with pytest.raises(CompileError) as caught:
        kernel[(1,)](*arguments)
    return str(caught.value)


@triton.jit
def fast_tanh(x):
    return tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=r,r", [x], tl.float32, True, 1)


@triton.jit
def assembly_kernel(out):
    tl.store(out, 1.0)
    write(out, fast_tanh(read(out, [8])))


def test_inline_assembly_is_refused_at_its_line_and_the_kernels():
    out = output(8)
    message = refusal(assembly_kernel, out)
    assert re.search(rf"{line_of(fast_tanh, 'approx')}\d+: error: inline assembly", message)
    assert line_of(assembly_kernel, "fast_tanh") in message
    check(out, torch.full((8,), 96))


@tl.core.extern
def mystery(x, _semantic=None):
    symbols = {(tl.float32,): ("__vendor_mystery", tl.float32)}
    return tl.core.extern_elementwise("", "", [x], symbols, is_pure=True, _semantic=_semantic)


@triton.jit
def extern_kernel(out, n):
    for _ in range(n):
        write(out, mystery(read(out, [8])))


def test_an_unknown_extern_function_is_named():
    message = refusal(extern_kernel, output(8), 2)
    assert line_of(extern_kernel, "mystery") in message
    assert "unknown extern function '__vendor_mystery'" in message


@gluon.jit
def gluon_kernel(out):
    pass


def test_gluon_is_refused_by_name():
    assert "Gluon's layouts describe a GPU" in refusal(gluon_kernel, output(1))


@triton.jit
def tgamma(x):
    tl.store(x, libdevice.tgamma(tl.load(x)))


@triton.jit
def exp(x):
    tl.store(x, tl.exp(tl.load(x)))


@triton.jit
def triton_riscv_print(x):
    tl.device_print("first")
    tl.device_print("second")


@pytest.mark.parametrize(
    ("kernel", "expected"), [(tgamma, 24), (exp, math.exp(5)), (triton_riscv_print, 5)]
)
def test_a_kernel_may_have_the_name_of_a_c_function_that_it_calls(kernel, expected):
    x = torch.tensor([5.0], dtype=torch.float64)
    assert kernel[(1,)](x).name == kernel.__name__
    assert x.item() == pytest.approx(expected)
