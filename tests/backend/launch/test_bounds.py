"""TRITON_RISCV_CHECK=bounds."""

import inspect
import re
import signal
import subprocess

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from support.board import StandIn
from support.children import script_command
from support.programs import need
from triton_riscv import (
    KernelCrashError,
    LaunchError,
    compile_kernel_to_elf,
    compile_ttir,
    from_numpy,
    run_qemu,
)


@pytest.fixture(autouse=True)
def checked(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_CHECK", "bounds")
    monkeypatch.setenv("TRITON_RISCV_THREADS", "1")


@pytest.fixture(params=["native", "qemu", "ssh://board"])
def anywhere(request, monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_RISCV_TARGET", request.param)
    if request.param.startswith("ssh"):
        need("unshare"), need("mount")
        monkeypatch.setenv("TRITON_RISCV_SSH", str(StandIn(tmp_path).ssh))


@triton.jit(do_not_specialize=["start", "n"])
def touch(x, out, start, n, HOW: tl.constexpr):
    i = start + tl.program_id(0) * 16 + tl.arange(0, 16)
    if HOW == "load":
        tl.store(out + i - start, tl.load(x + i, mask=i < n), mask=i < n)
    elif HOW == "store":
        tl.store(x + i, 1, mask=i < n)
    elif HOW == "add":
        tl.atomic_add(x + i, 1, mask=i < n)
    else:
        tl.atomic_cas(x + n - 1, 0, 1)


def line_of(words):
    lines, first = inspect.getsourcelines(touch.fn)
    return f"test_bounds.py:{first + next(i for i, line in enumerate(lines) if words in line)}"


@pytest.mark.parametrize(
    ("how", "words", "kind", "program"),
    [
        ("load", "tl.load", "a load", 1),
        ("store", "tl.store(x", "a store", 1),
        ("add", "atomic_add", "an atomic", 1),
        ("cas", "atomic_cas", "an atomic", 0),
    ],
)
def test_one_lane_too_many_is_named_before_the_access(anywhere, how, words, kind, program):
    x, out = torch.zeros(21, dtype=torch.int32), torch.zeros(32, dtype=torch.int32)
    with pytest.raises(LaunchError) as failure:
        touch[(2,)](x, out, 0, 22, how)
    message = str(failure.value)
    assert message.startswith(f"out of bounds in kernel touch, program ({program}, 0, 0): ")
    place = "offset 21 of x, whose storage has the offsets 0 to 20"
    assert message.endswith(f"{line_of(words)}: {kind} at {place}")
    assert not x[16:].any()
    touch[(2,)](x, out, 0, 21, how)
    assert x[20] == (how != "load")


@pytest.mark.parametrize("lowering", ["vector", "scalar"])
def test_a_view_may_reach_all_of_its_storage(native, monkeypatch, lowering):
    monkeypatch.setenv("TRITON_RISCV_LOWERING", lowering)
    whole = np.zeros(16, np.int16)
    view = from_numpy(whole[4:6])
    touch[(1,)](view, None, -4, 12, "store")
    assert whole.all()
    with pytest.raises(LaunchError, match=r"offset -5 of x, .* the offsets -4 to 11"):
        touch[(1,)](view, None, -5, 12, "store")


def test_an_empty_tensor_holds_nothing(native):
    with pytest.raises(LaunchError, match="offset 0 of x, whose storage holds no element"):
        touch[(1,)](torch.zeros(0), None, 0, 5, "store")


def test_an_element_that_straddles_the_end(native):
    x = triton.reinterpret(torch.zeros(10, dtype=torch.int8), tl.int32)
    with pytest.raises(LaunchError, match=r"offset 2 of x, .* the offsets 0 to 1"):
        touch[(1,)](x, None, 0, 3, "store")


def test_the_nearest_argument_is_named_too(native):
    x, out = torch.zeros(4), torch.zeros(4)
    start = (out.data_ptr() - x.data_ptr()) // 4 + 5
    with pytest.raises(LaunchError, match=rf"offset {start} of x.*nearest.* offset 5 of out"):
        touch[(1,)](x, out, start, start + 1, "store")


def test_a_descriptor_that_claims_too_much(target):
    @triton.jit
    def copy(source, out):
        target = tl.make_tensor_descriptor(out, [8, 8], [8, 1], [8, 8])
        target.store([0, 0], source.load([0, 0]))

    x, out = torch.ones(6, 8), torch.zeros(8, 8)
    copy[(1,)](TensorDescriptor(x, [6, 8], [8, 1], [8, 8]), out)
    assert out.sum() == 48
    with pytest.raises(LaunchError, match="a load at offset 48 of source"):
        copy[(1,)](TensorDescriptor(x, [7, 8], [8, 1], [8, 8]), out)
    with pytest.raises(LaunchError, match="a store at offset 48 of out"):
        copy[(1,)](TensorDescriptor(out, [8, 8], [8, 1], [8, 8]), x)


def test_a_table_of_addresses_reaches_several_tensors(anywhere):
    @triton.jit
    def gather(table, out, at):
        rows = tl.load(table + tl.arange(0, 4)).to(tl.pointer_type(tl.float32))
        tl.store(out + tl.arange(0, 4), tl.load(rows + at))

    rows, out = [torch.full((3 + (i != 2),), float(i)) for i in range(4)], torch.zeros(4)
    table = torch.tensor([row.data_ptr() for row in rows])
    gather[(1,)](table, out, 2)
    assert out.tolist() == [0, 1, 2, 3]
    with pytest.raises(LaunchError, match="offset 3 of a tensor that is passed by address"):
        gather[(1,)](table, out, 3)


def test_off_it_leaves_no_trace_and_a_crash_suggests_it(qemu, monkeypatch):
    x = torch.zeros(16)
    assert "check_access" in touch[(1,)](x, None, 0, 16, "store").asm["asm"]
    monkeypatch.delenv("TRITON_RISCV_CHECK")
    assert "check_access" not in touch[(1,)](x, None, 0, 16, "store").asm["asm"]
    with pytest.raises(KernelCrashError, match="TRITON_RISCV_CHECK=bounds"):
        touch[(1,)](x, None, 1 << 54, 1 << 55, "store")


def test_so_does_a_crash_of_the_process(native, monkeypatch, tmp_path):
    code = """
    import resource, numpy as np, triton, triton.language as tl
    from triton_riscv import from_numpy

    @triton.jit
    def wild(x, far):
        tl.store(x + far, 0)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    wild[(1,)](from_numpy(np.ones(1)), 1 << 50)
    """
    monkeypatch.delenv("TRITON_RISCV_CHECK")
    monkeypatch.setenv("PYTHONFAULTHANDLER", "1")
    done = subprocess.run(script_command(tmp_path, code), capture_output=True, text=True)
    assert done.returncode == -signal.SIGSEGV
    assert re.search("(?s)kernel wild crashed.*CHECK=bounds.*Fatal Python error", done.stderr)


def test_without_triton(native):
    x = torch.zeros(8)
    kernel = compile_ttir(touch[(1,)](x, None, 0, 8, "store").asm["ttir"])
    with pytest.raises(LaunchError, match="offset 8 of argument 0"):
        kernel[(1,)](x, 0, 9)


@pytest.mark.parametrize(
    ("check", "how", "start", "n", "said"),
    [
        ("", "store", 0, 6, "just outside the buffer x"),
        ("", "load", 0, 6, "just outside the buffer x"),
        ("", "store", -1, 5, "wrote just outside the buffer x, at its byte -1"),
        ("bounds", "load", -1, 5, "a load at offset -1 of x"),
    ],
)
def test_an_executable_that_overruns_does_not_pass(
    monkeypatch, tmp_path, check, how, start, n, said
):
    monkeypatch.setenv("TRITON_RISCV_CHECK", check)
    arguments = {"x": [0] * 5, "out": [0] * 16, "start": start, "n": n, "HOW": how}
    done = run_qemu(compile_kernel_to_elf(touch, arguments, (1,), tmp_path / "k"), check=False)
    assert done.returncode and "PASS" not in done.stdout and said in done.stderr
    assert ("TRITON_RISCV_CHECK=bounds" in done.stderr) != bool(check)
