"""Arguments, hooks, tuning and failures, through Triton's own launch."""

import mmap
from collections import namedtuple

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from support.add import launch_add, new_add_kernel
from support.tensors import check, output
from triton_riscv import (
    CompileError,
    DeviceAssertionError,
    Kernel,
    KernelCrashError,
    SettingError,
    compile_ttir,
    from_numpy,
)

Scaled = namedtuple("Scaled", "tensor scale")


@triton.jit
def nested_kernel(out, absent, parts, SHIFT: tl.constexpr):
    total = tl.load(parts[0].tensor) * parts[0].scale + parts[1][0] + parts[1][1] + SHIFT
    tl.store(out + tl.arange(0, 2)[None, :] + 2 * tl.arange(0, 2)[:, None], parts[2].load([1, 2]))
    tl.store(out + 4, total)


def test_tuples_constants_and_descriptors(target):
    out, matrix = output(5), torch.arange(8.0).view(2, 4)
    parts = (
        Scaled(torch.tensor([3.0]), 0.5),
        (1, 20),
        TensorDescriptor.from_tensor(matrix, [2, 2]),
    )
    nested_kernel[(1,)](out, None, parts, 100)
    check(out, [6, 7, 0, 0, 122.5])


@triton.jit
def scalars_kernel(out, a: tl.float16, b: tl.bfloat16, c: tl.float64, d: tl.int8, e: tl.uint64, f):
    values = (a, b, c, d, e >> 60, f)
    for i in tl.static_range(6):
        tl.store(out + i, values[i].to(tl.float64))


def test_annotated_scalars(target):
    out = output(6, dtype=torch.float64)
    scalars_kernel[(1,)](out, 1.5, -3.0, 0.1, -7, 2**64 - 1, True)
    check(out, torch.tensor([1.5, -3.0, 0.1, -7, 15, 1], dtype=torch.float64))


@triton.jit
def echo_kernel(out, a, b, c: tl.float64, d: tl.int8, e, f):
    tl.device_assert(a != 13, "unlucky")
    values = (a, b, c, d, e, f)
    for i in tl.static_range(6):
        tl.store(out + i, values[i].to(tl.float64))


def test_later_launches_skip_python_and_agree_with_the_first(native, monkeypatch):
    out, general = output(6, dtype=torch.float64), []
    launch = echo_kernel[(1,)](out, 2, 0.5, 0.5, 2, 2**40, False, debug=True)[(1, 1, 1)]
    original = Kernel.launch
    monkeypatch.setattr(Kernel, "launch", lambda *a: general.append(original(*a)))
    for values, expected in [
        ((-1, -1.0, -1.0, -1, -1, True), [-1, -1, -1, -1, -1, 1]),
        ((2**32 - 2, 1e300, 0.1, 128, -(2**63), 0), [-2, np.inf, 0.1, -128, -(2.0**63), 0]),
        ((np.int16(7), 3, np.float32(2), 0, 5, False), [7, 3, 2, 0, 5, 0]),
    ]:
        launch(out, *values)
        check(out, torch.tensor(expected, dtype=torch.float64))
    with pytest.raises(DeviceAssertionError, match=r"echo_kernel.*unlucky"):
        launch(out, 13, 0, 0, 0, 0, 0)
    assert not general

    with pytest.raises(ValueError, match=r"argument d .* does not fit in 8 bits"):
        launch(out, 0, 0, 0, 256, 0, 0)
    with pytest.raises(TypeError, match=r"argument b .* not str"):
        launch(out, 0, "0", 0, 0, 0, 0)
    with pytest.raises(ValueError, match="on the device meta"):
        launch(out.to("meta"), 0, 0, 0, 0, 0, 0)
    monkeypatch.setenv("TRITON_RISCV_THREADS", "none")
    with pytest.raises(SettingError, match="TRITON_RISCV_THREADS"):
        launch(out, 0, 0, 0, 0, 0, 0)


def test_without_triton_a_one_element_tensor_is_still_a_pointer(native):
    x, out = torch.tensor([5]), torch.tensor([0])
    text = new_add_kernel()[(1,)](x, x, out, 1, 4).asm["ttir"]
    compile_ttir(text)[(1,)](x, out, out)
    assert out.item() == 15


@triton.jit
def convert_kernel(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(x + i).to(out.dtype.element_ty))


@pytest.mark.parametrize("name", ["e4nv", "e5", "e4b8", "e5b16", "e4b15"])
def test_every_fp8_type_is_an_argument(target, name):
    x, out, packed = torch.tensor([0.0, -0.75, 1.5, 2**-6]), output(4), torch.zeros(4).char()
    narrow = triton.reinterpret(packed, getattr(tl, f"float8{name}"))
    convert_kernel[(1,)](x, narrow)
    convert_kernel[(1,)](narrow, out)
    check(out, x)


@pytest.mark.parametrize("dtype", [bool, np.uint16, np.int64, np.float16, np.float64])
def test_numpy_arrays(dtype):
    out = np.full(4, 9, np.float32)
    convert_kernel[(1,)](from_numpy(np.array([1, 0, 0, 1], dtype)), from_numpy(out))
    assert out.tolist() == [1, 0, 0, 1]


def test_a_numpy_array_can_stand_for_a_type_that_numpy_lacks():
    bits = np.zeros(4, np.uint16)
    convert_kernel[(1,)](from_numpy(np.arange(4.0)), from_numpy(bits, tl.bfloat16))
    assert bits.tolist() == [0, 0x3F80, 0x4000, 0x4040]


@pytest.mark.parametrize(
    ("array", "dtype", "message"),
    [
        ([1.0], None, "takes a NumPy array, not list"),
        (np.zeros(2, np.complex64), None, "no type for elements of complex64"),
        (np.zeros(2, object), None, "no type for elements of object"),
        (np.zeros(2, ">f4"), None, "byte order"),
        (np.zeros(9, np.uint8)[1:].view(np.float32), None, "not aligned to 4 bytes"),
        (np.zeros(2, np.float32), tl.bfloat16, "sizes differ"),
    ],
)
def test_an_array_that_a_kernel_would_misread_is_refused(array, dtype, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_numpy(array, dtype)


def test_a_tensor_on_another_device_is_refused(target):
    elsewhere = torch.zeros(4, device="meta")
    for out in elsewhere, triton.reinterpret(elsewhere, tl.int32):
        with pytest.raises(ValueError, match="out of kernel convert_kernel is on the device meta"):
            convert_kernel[(1,)](torch.zeros(4), out)


@triton.jit
def far_kernel(x, step):
    where = x + tl.program_id(0).to(tl.int64) * step + tl.arange(0, 16)
    tl.store(where, tl.load(where) + 1)


def test_a_tensor_past_4_gib(target):
    step = 2**31 + 64
    x = torch.frombuffer(mmap.mmap(-1, 2 * step + 16, mmap.MAP_PRIVATE), dtype=torch.int8)
    touched = x.as_strided((3, 16), (step, 1)).copy_(torch.arange(48).view(3, 16))
    far_kernel[(3,)](x, step)
    assert touched.flatten().tolist() == list(range(1, 49))


@triton.jit
def indirect_kernel(addresses, out):
    i = tl.arange(0, 4096)
    tl.store(out + i, tl.load(tl.load(addresses).to(tl.pointer_type(tl.float32)) + i))


def test_a_crash_names_the_kernel_and_the_next_launch_works(qemu):
    x, out = torch.randn(4096), output(4096)
    where = rf"0x40\n  at .*test_launch\.py:{indirect_kernel.starting_line_number + 3}"
    with pytest.raises(KernelCrashError, match=f"indirect_kernel crashed.* at address {where}"):
        indirect_kernel[(1,)](torch.tensor([64]), out)
    indirect_kernel[(1,)](torch.tensor([x.data_ptr()]), out)
    check(out, x)


@triton.jit(debug=True)
def checked_kernel(x):
    tl.device_assert(tl.load(x + tl.program_id(0)) > 0, "100% positive")


def test_a_failed_assertion_raises(target):
    line = checked_kernel.starting_line_number + 2
    with pytest.raises(DeviceAssertionError, match=rf"\(2, 0, 0\).*\.py:{line}.*100% positive"):
        checked_kernel[(4,)](torch.tensor([1, 1, 0, 1]))
    checked_kernel[(4,)](torch.tensor([1, 1, 1, 1]))


def test_launch_hooks(target):
    hooks, seen = triton.knobs.runtime, []
    chains = {hooks.launch_enter_hook: "enter", hooks.launch_exit_hook: "exit"}
    calls = [
        lambda launch, w=word: seen.append((w, launch.get()["name"])) for word in chains.values()
    ]
    kernel = new_add_kernel()
    launch_add(kernel)  # hooks that come later count too
    for chain, call in zip(chains, calls):
        chain.add(call)
    try:
        launch_add(kernel)
    finally:
        for chain, call in zip(chains, calls):
            chain.remove(call)
    assert seen == [("enter", "add"), ("exit", "add")]


def test_options_for_gpus_are_accepted_and_typos_are_not():
    launch_add(maxnreg=64, launch_pdl=False, waves_per_eu=2, extern_libs={"libdevice": "none.bc"})
    with pytest.raises(KeyError, match="num_wraps"):
        launch_add(num_wraps=2)


def test_autotune_restores_numpy_arrays():
    configs = [triton.Config({"BLOCK": 8}), triton.Config({"BLOCK": 16})]
    tuned = triton.autotune(configs, key=["n"], restore_value=["out"])(new_add_kernel())
    ones, total = from_numpy(np.ones(8, np.int32)), from_numpy(np.arange(8, dtype=np.int32))
    tuned[(1,)](ones, total, total, 8)
    assert total.data.tolist() == list(range(1, 9))


@triton.jit
def hoarding_kernel(x, BLOCK: tl.constexpr):
    """Keeps forty blocks alive across a store that may overwrite them."""
    where, blocks = x + tl.arange(0, BLOCK), ()
    for _ in tl.static_range(40):
        blocks += (tl.cumsum(tl.load(where)),)
        tl.store(where, 1.0)
    for i in tl.static_range(40):
        tl.store(where, blocks[i])


def test_autotune_skips_blocks_past_the_arena_limit(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_LOWERING", "vector")
    x = torch.zeros(4, dtype=torch.float64)
    with pytest.raises(CompileError, match=r"test_launch\.py:\d+.*arena"):
        hoarding_kernel.warmup(x, 1 << 20, grid=(1,))
    configs = [triton.Config({"BLOCK": 1 << 20}), triton.Config({"BLOCK": 4})]
    triton.autotune(configs, key=[])(hoarding_kernel)[(1,)](x)
    assert x.tolist() == [1, 2, 3, 4]
