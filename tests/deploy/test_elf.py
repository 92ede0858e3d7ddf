import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import triton_riscv
from support.add import new_add_kernel
from support.full_disk import files_limited_to, run_with_full_output
from triton_riscv import (
    InputError,
    RiscvToolchain,
    SettingError,
    compile_and_run_kernel,
    compile_kernel_to_elf,
    dump_assembly,
    run_qemu,
    standalone_kernel_cli,
)
from triton_riscv.deploy.elements import ELEMENTS, element_named
from triton_riscv.tools import installed_tools

ADD = new_add_kernel()
RUN = [
    sys.executable,
    "-c",
    "import sys, triton_riscv.commands.run as r; exit(r.main(sys.argv[1:]))",
]
SMALL = {"a": [1.0, 2.0, 3.0], "b": [0, 0.5, 1], "out": [0.0] * 3, "n": 3}
NAN, INF = float("nan"), float("inf")


def run_add(a, b, expected, out=None, **options):
    arguments = {"a": a, "b": b, "out": a * 0 if out is None else out, "n": len(a)}
    return compile_and_run_kernel(
        ADD,
        arguments,
        lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),),
        "add.elf",
        constexprs={"BLOCK": 256},
        expected={"out": expected},
        **options,
    )


def build_small(**options):
    return compile_kernel_to_elf(ADD, SMALL, (1,), "add.elf", constexprs={"BLOCK": 64}, **options)


def test_a_full_disk_is_an_error_and_keeps_the_earlier_buffers():
    command = [*RiscvToolchain().emulator(), build_small(), "--save", "a/b"]
    assert "cannot write standard output" in run_with_full_output([*command, "--print"])
    before = {file: file.read_bytes() for file in Path("a/b").iterdir()}
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=files_limited_to(70))
    assert done.returncode == 1 and "cannot write a/b/a.npy: File too large" in done.stderr
    assert {file: file.read_bytes() for file in Path("a/b").iterdir()} == before
    assert np.load("a/b/out.npy").tolist() == [1, 2.5, 4]


def test_upstreams_module_has_the_same_functions():
    from triton.backends.triton_shared import riscv

    shared = set(riscv.__all__) & set(triton_riscv.__all__)
    assert len(shared) == 6
    assert all(getattr(riscv, name) is getattr(triton_riscv, name) for name in shared)


def test_example_is_static_vector_code_that_runs_at_any_vlen(monkeypatch, capsys):
    example = Path(__file__).parents[2] / "examples/rvv_vec_add_elf.py"
    monkeypatch.setenv("TRITON_RISCV_TARGET", "native")
    monkeypatch.setattr(sys, "argv", ["example", "--output", "new folder/v.elf", "--dump-asm"])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.endswith("PASS\n")
    assert "vfadd.vv" in Path("new folder/v.s").read_text()
    assert b"ld-linux" not in Path("new folder/v.elf").read_bytes()[:4096]

    command = [*RUN, "--vlen", "1024", "new folder/v.elf", "--repeat", "2", "--threads", "3"]
    printed = subprocess.check_output(command, text=True)
    assert re.fullmatch(
        r"time of add_kernel \(repeat 2, threads 3\): min [\d.]+ ms.*\nPASS\n", printed
    )
    refused = run_qemu("new folder/v.elf", ["--repeat", "x"], check=False)
    assert refused.returncode == 2 and "--repeat is 'x'" in refused.stderr
    without_v = run_qemu("new folder/v.elf", toolchain=RiscvToolchain(qemu_cpu="rv64"), check=False)
    assert without_v.returncode and "needs a CPU that can run rv64gcv" in without_v.stderr


def test_wrong_output_fails_and_names_the_element(capsys):
    def cli(*argv):
        options = {"constexprs": {"BLOCK": 4}, "expected": {"out": [1, 2.5, 5]}}
        return standalone_kernel_cli(ADD, SMALL, [1], default_output="k.elf", argv=argv, **options)

    assert cli("--compile-only") == Path("k.elf")
    assert capsys.readouterr() == ("ELF: k.elf\n", "")
    done = subprocess.run([*RUN, "k.elf", "--print"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stdout == "a=[1,2,3]\nb=[0,0.5,1]\nout=[1,2.5,4]\n"
    assert (
        done.stderr == "verification failed: out[2]\n  got 4, expected 5; 1 of 3 elements differ\n"
    )
    with pytest.raises(SystemExit, match="1"):
        cli()


@triton.jit
def copy_each(sources, targets):
    tl.store(targets + tl.arange(0, 4), tl.load(sources + tl.arange(0, 4)))


@triton.jit
def copy_all(a, b, c, d, e, f, g, h, A, B, C, D, E, F, G, H):
    copy_each(a, A)
    copy_each(b, B)
    copy_each(c, C)
    copy_each(d, D)
    copy_each(e, E)
    copy_each(f, F)
    copy_each(g, G)
    copy_each(h, H)


@pytest.mark.parametrize(
    "dtypes",
    [
        "int8 int16 int32 int64 uint8 uint16 uint32 uint64",
        "bool float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz",
    ],
)
def test_every_dtype_is_checked_and_comes_back(dtypes):
    tensors = [torch.tensor([3, 0, 1, 96]).to(getattr(torch, name)) for name in dtypes.split()]
    arguments = dict(zip("abcdefgh", tensors))
    arguments |= {name: torch.zeros_like(tensor) for name, tensor in zip("ABCDEFGH", tensors)}
    expected = dict(zip("ABCDEFGH", tensors))
    run = compile_and_run_kernel(copy_all, arguments, (1,), "k.elf", expected=expected)
    for name, tensor in expected.items():
        assert run.outputs[name].dtype == tensor.dtype
        assert run.outputs[name].tolist() == tensor.tolist()
        assert not any(arguments[name].tolist())

    wrong = {name: [*tensor.tolist()[:2], 0, tensor[3].item()] for name, tensor in expected.items()}
    failed = run_qemu(
        compile_kernel_to_elf(copy_all, arguments, 1, "k.elf", expected=wrong), check=False
    )
    assert re.findall(r"failed: (\w)\[2\]\n  got 1, expected 0;", failed.stderr) == list("ABCDEFGH")


@pytest.mark.parametrize(
    "dtype", ["bfloat16", *(e.dtype for e in ELEMENTS.values() if "8_" in e.dtype)]
)
def test_narrow_floats_round_as_torch_does(dtype):
    element, kind = element_named(dtype), getattr(torch, dtype)
    values = torch.cat([torch.arange(-1800, 1800) / 8, torch.logspace(-30, 7, 999, base=2)])
    values = torch.cat([values, torch.tensor([NAN, -1e-30])])
    rounded = element.decode(element.encode(values.numpy()))
    np.testing.assert_array_equal(rounded, values.to(kind).float().numpy())


@triton.jit
def store_scalars(out, wide, flag, half, brain, single, double, byte, big, one=1):
    values = (flag, half, brain, single, double, byte, one)
    for i in tl.static_range(7):
        tl.store(out + i, values[i].to(tl.float64))
    tl.store(wide, big)


def test_scalars_of_every_type():
    arguments = {"out": [0] * 7, "wide": [2**63], "flag": True, "half": np.float16(0.1)}
    arguments |= {"brain": 3.14, "single": 0.1, "double": np.float64(0.1), "byte": -7}
    signature = {"out": "*fp64", "brain": "bf16", "byte": "i8"}
    arguments["big"] = 2**64 - 1
    run = compile_and_run_kernel(store_scalars, arguments, (1,), "k.elf", signature=signature)
    rounded = [float(np.float16(0.1)), 3.140625, float(np.float32(0.1))]
    assert run.outputs["out"].tolist() == [1, *rounded, 0.1, -7, 1]
    assert run.outputs["wide"].tolist() == [2**64 - 1]


@pytest.mark.parametrize(
    ("dtype", "got", "expected", "wrong"),
    [
        (np.float32, [NAN, INF, -0.0, 1000, 1e-6], [NAN, INF, 0.0, 1009, 0], 0),
        (np.float16, [NAN, 1, INF, -INF, 1000, 1], [1, NAN, 6e4, INF, 1020, 1.005], 5),
        (np.int64, [2**62, 1000], [2**62 + 1, 1001], 2),
    ],
)
def test_tolerance(dtype, got, expected, wrong):
    a = np.array(got, dtype)
    try:
        run_add(a, np.zeros_like(a), expected, out=np.zeros_like(a), rtol=0.01)
        report = "0 of"
    except subprocess.CalledProcessError as error:
        report = error.stderr.rpartition("; ")[2]
    assert report.startswith(f"{wrong} of")


def test_overlapping_views_overlap_and_strided_ones_are_packed():
    memory = np.arange(10, dtype=np.int32)
    run = run_add(memory[2:6], np.arange(8, dtype=">i4")[::-2], [9, 8, 7, 6], out=memory[2:6])
    assert run.outputs["a"].tolist() == [9, 8, 7, 6]
    assert memory.tolist() == list(range(10))


@pytest.mark.parametrize("size", [1 << 20, pytest.param(1 << 25, marks=pytest.mark.slow)])
def test_large_data(size):
    a = np.arange(size, dtype=np.int32)
    assert np.array_equal(run_add(a, -2 * a, -a).outputs["out"], -a)


@triton.jit
def count_down(counter, offset):
    left = tl.load(counter + offset)
    tl.device_assert(left > 0, "none left")
    tl.store(counter, left - 1)


def test_repeats_start_from_the_same_data_and_failures_are_named():
    def run(counter, offset=0):
        arguments = {"counter": counter, "offset": offset}
        options = {"constexprs": {"debug": True}}
        elf = compile_kernel_to_elf(count_down, arguments, (1,), "k.elf", **options)
        return run_qemu(elf, ["--repeat", "5"], check=False)

    assert run([1]).returncode == 0
    assert "none left" in run([0]).stderr
    assert "just outside the buffer counter" in run([1], 64).stderr


def wrapper(name, program):
    script = Path(name).absolute()
    script.write_text(f'#!/bin/sh\necho "$@" >> "$0.log"\nexec "{program}" "$@"\n')
    script.chmod(0o755)
    return str(script)


def test_cross_tool_variables(monkeypatch):
    tools = installed_tools()
    variables = {
        "CC": wrapper("my cc", tools.path("llvm_bin") / "clang"),
        "OBJDUMP": wrapper("objdump", tools.path("llvm_bin") / "llvm-objdump"),
        "QEMU": wrapper("qemu", tools.path("qemu")),
        "QEMU_CPU": "rv64",
        "SYSROOT": str(Path("root").absolute()),
        "TARGET_TRIPLE": "riscv64-linux-gnu",
        "MABI": "lp64d",
        "LLC_FEATURES": "+m,+a,+f,+d,+c",
    }
    Path("root").symlink_to(tools.path("sysroot"))
    for name, value in variables.items():
        monkeypatch.setenv(f"TRITON_RISCV_{name}", value)
    assert run_qemu(build_small(expected={"out": [1, 2.5, 4]})).stdout == "PASS\n"
    assert "fadd.s" in dump_assembly("add.elf", "add.s").read_text()
    assert f"--sysroot={variables['SYSROOT']}" in Path("my cc.log").read_text()
    assert "--target=riscv64-linux-gnu" in Path("my cc.log").read_text()
    assert Path("qemu.log").read_text().startswith("-cpu rv64 ")
    assert "add.elf" in Path("objdump.log").read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arguments": {"a": [1.0], "out": [1.0], "n": 1}}, "missing argument b"),
        ({"constexprs": None}, "missing argument BLOCK"),
        ({"a": []}, "argument a is an empty buffer with no type"),
        ({"a": np.zeros(3, np.complex64)}, "argument a has the dtype complex64"),
        ({"a": ["one"]}, "argument a holds 'one'"),
        ({"a": [[1], [1, 2]]}, "argument a is not an array"),
        ({"n": "3"}, "argument n is of type str"),
        ({"a": np.zeros(9, np.float32)[::3]}, "argument a is not contiguous, and n may be"),
        ({"a": np.broadcast_to(np.float32(0), 1 << 30)}, "the limit of one executable is 1792"),
        ({"typo": 1}, "arguments names typo"),
        ({"signature": {"a": "*fp33"}}, "the type of a is '\\*fp33'"),
        ({"signature": {"a": "fp32"}}, "argument a is a buffer, but its type is fp32"),
        ({"signature": {"b": "*i32"}}, "argument b, 0.5 is not a value of type i32"),
        ({"a": np.ones(3), "signature": {"a": "*i32"}}, "argument a has the dtype float64"),
        ({"n": 300, "signature": {"n": "i8"}}, "argument n, 300 is not a value of type i8"),
        ({"expected": {"outt": [1]}}, "expected names outt"),
        ({"expected": {"n": 3}}, "expected names n"),
        ({"expected": {"out": [1]}}, "has 1 elements, but the buffer has 3"),
        ({"grid": (1.5,)}, "the grid is"),
        ({"atol": NAN}, "atol is nan"),
        ({"kernel": print}, "print is not a @triton.jit function"),
        ({"output": "."}, "is a folder"),
        ({"toolchain": RiscvToolchain(march="rv64gc_zfoo")}, "unknown ISA string 'rv64gc_zfoo'"),
        ({"toolchain": RiscvToolchain(mabi="ilp32")}, "ilp32"),
        ({"toolchain": RiscvToolchain(cc="no-such-cc")}, "TRITON_RISCV_CC is 'no-such-cc'"),
        ({"toolchain": RiscvToolchain(sysroot="nowhere")}, "TRITON_RISCV_SYSROOT is 'nowhere'"),
    ],
)
def test_bad_input_is_named_before_anything_is_compiled(change, message, nothing_compiles):
    values = {name: value for name, value in change.items() if name in (*SMALL, "typo")}
    call = {"kernel": ADD, "arguments": SMALL | values, "grid": (1,), "output": "k.elf"}
    call |= {"constexprs": {"BLOCK": 4}} | {n: v for n, v in change.items() if n not in values}
    with pytest.raises((InputError, SettingError), match=message):
        compile_kernel_to_elf(**call)


def test_run_refuses_what_is_not_a_riscv_executable(capsys):
    from triton_riscv.commands.run import main

    assert (main([__file__]), main(["absent"])) == (1, 1)
    assert re.search("not a 64-bit RISC-V ELF.*\n.*absent: No such file", capsys.readouterr().err)
