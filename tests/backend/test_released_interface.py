"""What the first release's manual offered. `released/` keeps its examples as they were."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest

from support.commands import run

ROOT = Path(__file__).parents[2]
ELF = "compile_kernel_to_elf compile_and_run_kernel standalone_kernel_cli run_qemu dump_assembly"
ERRORS = "TritonRiscvError SettingError InputError CompileError LaunchError KernelCrashError"
NAMES = {
    "triton_riscv": f"{ELF} {ERRORS} DeviceAssertionError RiscvToolchain Array Kernel "
    "compile_ttir from_numpy",
    "triton_riscv.compiler": "RiscvBackend",
    "triton_riscv.driver": "CPUDriver",
    "triton.backends.triton_shared.compiler": "CPUBackend CPUOptions",
    "triton.backends.triton_shared.driver": "CPUDriver CPULauncher CPUUtils",
    "triton.backends.triton_shared.riscv": f"{ELF} RiscvToolchain",
}


@pytest.fixture
def python(tmp_path):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    return lambda *arguments: run(sys.executable, *arguments, cwd=tmp_path)


@pytest.mark.parametrize("module", NAMES)
def test_each_name_imports(module):
    assert all(callable(getattr(importlib.import_module(module), n)) for n in NAMES[module].split())


def test_launches_with_and_without_triton(python):
    assert python("numpy_arrays.py") == "[0. 2. 4. 6. 8.]\n"
    assert python("without_triton.py") == "[2. 2. 2. 1.]\n"


def test_an_executable(python):
    assert python("ship.py") == "PASS\n[0. 2. 4. 6.]\n"


def test_compiler_explorers_wrapper_keeps_its_path(python, tmp_path):
    wrapper = ROOT / "backend/triton_riscv/commands/explore_wrapper.py"
    python("-I", wrapper, "--output_file", "out.s", "my_kernel.py")
    assert "vadd" in (tmp_path / "out.s").read_text()
