"""Kernels through the portable front end, in a Python that has it instead of the wheel."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support.children import TESTS, run_script

ACCEPTANCE = ("basics", "dot", "memory", "models", "reductions", "shapes")
LONGER = ("kernels/test_arithmetic.py", "kernels/test_runtime.py", "kernels/test_inductor.py")
SUITES = [
    *(f"kernels/test_{name}.py" for name in ACCEPTANCE),
    *(f"language/test_{name}.py" for name in ("atomics", "control", "library", "operations")),
    "language/test_carried_values.py",
    "backend/compat/test_block_pointers.py",
    "backend/compat/test_gpu_code.py::test_libdevice_under_the_cpu_name",
    "inspection/test_explore.py::test_each_pass_is_a_pair_under_one_function",
    *(
        pytest.param(name, marks=pytest.mark.slow)
        for name in (*LONGER, "language/test_dots.py", "math", "deploy")
    ),
]
HEADER = """
import numpy as np, triton, triton.language as tl
from triton_riscv import CompileError, SettingError, from_numpy
"""


@pytest.fixture
def both(portable, tmp_path):
    """Runs a script with each front end, and returns what both printed."""

    def run(code, **variables):
        script = HEADER + textwrap.dedent(code)
        ours = run_script(tmp_path, script, **portable, **variables).stdout
        assert ours == run_script(tmp_path, script, **variables).stdout
        return ours

    return run


def test_it_has_no_compiled_code(portable, tmp_path):
    run_script(
        tmp_path, HEADER + "assert 'libtriton.so' not in open('/proc/self/maps').read()", **portable
    )
    assert sum(file.stat().st_size for file in Path(portable["PYTHONPATH"]).rglob("*")) < 20e6


@pytest.mark.parametrize("suite", SUITES)
def test_suite(portable, suite):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", TESTS / suite]
    done = subprocess.run(command, env=os.environ | portable, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]


def test_the_yardstick_compiles_to_the_same_instructions(both):
    code = f"""
    import re
    sys.path.append({str(TESTS.parent)!r})
    from bench.cases import YARDSTICK
    for case in YARDSTICK:
        assembly = case.prepare().compile().asm["asm"]
        print(case, *re.findall(r"^\\t[a-z].*", assembly, re.M), sep="\\n")
    """
    assert "vfmacc" in both(code, TRITON_RISCV_TARGET="qemu")


def test_constants(both):
    code = """
    @triton.jit
    def constants(out, VALUES: tl.constexpr):
        for i in tl.static_range(len(VALUES)):
            tl.store(out + i, tl.full((), VALUES[i], out.dtype.element_ty))

    floats = (-0.0, 0.1, 1 + 2**-11 + 2**-30, 65520.0, -1e300, float("inf"), float("nan"), 3)
    for dtype in ("f2", "f4", "f8", "i1", "u2", "u8"):
        values = (*floats, 1e-7, 1e-42) if dtype[0] == "f" else (0, 200, 70000, 2**63 - 1, True)
        out = np.zeros(len(values), dtype)
        constants[(1,)](from_numpy(out), values)
        print(out.tobytes().hex())
    out = np.zeros(len(floats), np.uint16)
    constants[(1,)](from_numpy(out, tl.bfloat16), floats)
    print(out.tobytes().hex())
    """
    assert both(code).startswith("0080662e003c007c00fc007c")


def test_a_small_bfloat16_constant_is_kept(portable, tmp_path):
    code = """
@triton.jit
def tiny(out):
    tl.store(out, tl.full((), 1e-7, tl.bfloat16).to(tl.float32))

out = np.zeros(1, np.float32)
tiny[(1,)](from_numpy(out))
assert abs(out[0] / 1e-7 - 1) < 2**-8
"""
    run_script(tmp_path, HEADER + code, **portable)


def test_descriptors_cross_calls_branches_and_loops(both):
    code = """
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def choose(first, second, which):
        if which == 0:
            return first
        return second

    @triton.jit
    def alternate(given, x, out, steps):
        made = tl.make_tensor_descriptor(x, [3, 6], [8, 1], [4, 8], padding_option="nan")
        current = given
        for step in range(steps):
            block = current.load([step - 1, 0])
            tl.store(out + step * 32 + tl.arange(0, 32).reshape(4, 8), block)
            current = choose(made, given, step % 2)

    x, out = np.arange(32, dtype=np.float32) + np.float32(1 / 3), np.zeros(96, np.float32)
    given = TensorDescriptor(from_numpy(x), [4, 8], [8, 1], [4, 8], round_f32_to_tf32=True)
    alternate[(1,)](given, from_numpy(x), from_numpy(out), 3)
    print(out.tolist())
    """
    out = json.loads(both(code).replace("nan", "null"))
    assert out[7:9] == [0, 0.333251953125] and out[37:39] == [pytest.approx(16 / 3, 1e-7), None]


def test_a_ttir_file(both, tmp_path):
    file = tmp_path / "-k.ttir"
    file.write_text("""
tt.func private @unused(%x: i64) { tt.return }
tt.func public @k(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %n: i32) {
  tt.store %p, %n : !tt.ptr<i32>
  tt.return
}""")
    code = f"""
    out, kernel = np.zeros(1, np.int32), triton.compile({str(file)!r})
    kernel[(1, 1, 1)](from_numpy(out), 7)
    print(kernel.src.signature, out)
    """
    assert both(code) == "{0: '*i32', 1: 'i32'} [7]\n"


def test_an_invalid_operation_names_its_line(portable, tmp_path):
    code = """
@triton.jit
def widen(x, y):
    return (x + y).to(tl.float64)

@triton.jit
def total(x):
    tl.store(x, tl.reduce(tl.load(x + tl.arange(0, 4)), 0, widen))

try:
    total[(1,)](from_numpy(np.zeros(4, np.float32)))
except CompileError as error:
    print(error)
"""
    assert re.match(
        r".*script.py:12:\d+: error: ", run_script(tmp_path, HEADER + code, **portable).stdout
    )


def test_the_interpreter(both):
    code = """
    import torch

    @triton.jit
    def mixed(x, counts, out):
        i = tl.arange(0, 8)
        v = tl.load(x + i, i < 6, -1.0)
        tl.store(out + i, tl.fma(v, v, -1.0), i != 2)
        tl.atomic_add(counts + i % 2, i, i > 0)
        tl.atomic_min(counts + 2, -3)
        tl.store(counts + 4, tl.atomic_cas(counts + 2, -3, 9) + tl.atomic_cas(counts + 3, 1, 9))

    x, out = np.full(6, 1 + 2**-13, np.float32), np.ones(8, np.float32)
    counts = np.zeros(5, np.int32)
    mixed[(1,)](*(torch.from_numpy(array) for array in (x, counts, out)))
    print(counts.tolist(), out[0] == 2**-12 + 2**-26, out[2], out[7])
    """
    printed = both(code, TRITON_INTERPRET="1")
    assert printed == "[12, 16, 9, 0, -3] True 1.0 0.0\n"


def test_dynamo_sees_which_arguments_a_kernel_writes(both):
    code = """
    import torch
    from torch._higher_order_ops import triton_kernel_wrap as wrap

    @triton.jit
    def add_to(target, value):
        tl.store(target, value)

    @triton.jit
    def kernel(x, out, n):
        for i in range(n):
            add_to(out + i, tl.sum(tl.load(x + tl.arange(0, 4))))

    arguments = {"x": torch.ones(4), "out": torch.ones(4), "n": 3}
    accesses = wrap.identify_accessed_tensors(kernel, arguments, {}).read_writes
    print([each.name for each in accesses.reads], [each.name for each in accesses.writes])
    """
    assert both(code) == "['x'] ['out']\n"


def test_what_is_left_out_says_so(portable, tmp_path):
    code = """
import pytest

with pytest.raises(NotImplementedError, match="portable front end lacks it"):
    triton.tools.LinearLayout()

@triton.jit
def nothing():
    pass

with pytest.raises(SettingError, match="USE_IR_LOC"):
    nothing[(1,)]()
"""
    run_script(tmp_path, HEADER + code, **portable, USE_IR_LOC="ttir")
