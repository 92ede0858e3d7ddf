"""The wheel of `nox -s wheel`, on a machine with no network, compiler or store."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from support.commands import run
from support.isolation import no_network
from support.programs import DECLARED_PATH, need
from support.task_models import in_new_folder, label_probabilities, save_classifier_and_photo
from triton_riscv_bootstrap.project import ROOT

pytestmark = pytest.mark.slow

KERNEL = ROOT / "recipes/backend/vector_add.py"
MODEL = """
import sys, torch, triton_riscv
model, x = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.GELU()).eval(), torch.ones(3, 8)
with torch.no_grad():
    torch.testing.assert_close(torch.compile(model, backend="triton_riscv")(x), model(x))
    triton_riscv.export_model(model, (x,), "net", host="host" in sys.argv)
    torch.save(model(x), "expected.pt")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if given := os.environ.get("TEST_WHEEL"):  # the workflow tests the one that it keeps
        return Path(given).absolute()
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "ci.wheel", "--output", folder, cwd=ROOT)
    (path,) = folder.iterdir()
    return path


class Machine:
    def __init__(self, folder, wheel):
        self.home, self.venv = folder / "home", folder / "it's a venv"
        self.home.mkdir()
        self.python, self.command = self.venv / "bin/python", self.venv / "bin/triton-riscv"
        numpy = (f"numpy=={np.__version__}", "--dest", folder)
        run(sys.executable, "-m", "pip", "download", "--only-binary=:all:", *numpy, cwd=folder)
        run(need(f"python3.{sys.version_info.minor}"), "-m", "venv", self.venv, cwd=folder)
        self.run(self.python, "-m", "pip", "install", "--no-index", "--find-links", folder, wheel)
        (self.site,) = self.venv.glob("lib/python*/site-packages")

    def attempt(self, *argv, **variables):
        variables |= {"PATH": DECLARED_PATH, "HOME": str(self.home), "LANG": "C.UTF-8"}
        command = [*no_network(), *argv]
        return subprocess.run(command, cwd=self.home, env=variables, capture_output=True, text=True)

    def run(self, *argv, **variables):
        done = self.attempt(*argv, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_torch(self, *others):
        shared = Path(sys.prefix, "share/triton-riscv")
        names = ("torch", "torch-dependencies", *others)
        folders = [shared / name / "site-packages" for name in names]
        (self.site / "torch.pth").write_text("".join(f"{folder}\n" for folder in folders))


@pytest.fixture
def machine(wheel, tmp_path):
    return Machine(tmp_path, wheel)


def test_kernels_run_and_are_profiled_with_only_numpy(machine):
    assert "on this machine" in machine.run(machine.python, KERNEL, TRITON_RISCV_TARGET="native")
    assert "RVV" in machine.run(machine.python, KERNEL, TRITON_RISCV_TARGET="qemu")
    profile = machine.run(machine.command, "profile", KERNEL, TRITON_RISCV_TARGET="qemu")
    assert "tl.load(x + offsets" in profile
    assert not (machine.home / ".cache/triton-riscv").exists()

    refused = machine.attempt(machine.command, "doctor")
    assert refused.returncode and "pip install 'triton-riscv[bootstrap]'" in refused.stderr
    refused = machine.attempt(machine.command, "export", "gpt2", "-o", "out")
    assert refused.returncode and "pip install torch" in refused.stderr


def test_executables_models_and_exports(machine):
    machine.add_torch()
    machine.run(machine.python, ROOT / "examples/rvv_vec_add_elf.py")
    machine.run(machine.command, "run", "rvv_vec_add.elf")

    np.save(machine.home / "x.npy", np.ones((3, 8), np.float32))
    machine.run(machine.python, "-c", MODEL)
    machine.run(machine.command, "run", "net/run", "x.npy", "--save", "out")
    expected = torch.load(machine.home / "expected.pt")
    np.testing.assert_allclose(np.load(machine.home / "out/output0.npy"), expected, atol=1e-5)

    need("gcc")  # for its start files, and the C library's headers
    machine.run(machine.python, "-c", MODEL, "host")
    machine.run("net/run", "x.npy", "--save", "here")
    expected = torch.load(machine.home / "expected.pt")
    np.testing.assert_allclose(np.load(machine.home / "here/output0.npy"), expected, atol=1e-5)


def test_a_task_is_exported_with_the_bundled_c_libraries(machine, tmp_path_factory):
    machine.add_torch("transformers", "pillow")
    with in_new_folder(tmp_path_factory) as folder:
        expected = save_classifier_and_photo()
    machine.run(machine.command, "export", folder / "tiny", "-o", "out")
    printed = machine.run(machine.command, "run", "out/classify", folder / "photo.png")
    assert label_probabilities(printed) == expected[:5]


def test_pypis_triton_is_left_alone_and_ours_comes_first(machine):
    pip = (machine.python, "-m", "pip")
    run(*pip, "install", "--no-compile", "--no-deps", "triton==3.9.0", cwd=machine.home)
    where = (machine.python, "-c", "import triton; print(triton.__file__)")
    assert "triton_riscv_tools" in machine.run(*where)
    machine.run(machine.python, KERNEL, TRITON_RISCV_TARGET="qemu")

    theirs = f"{machine.site}/triton/__init__.py\n"
    assert machine.run(*where, TRITON_RISCV_TRITON="system") == theirs
    assert "must be own or system" in machine.attempt(*where, TRITON_RISCV_TRITON="gpu").stderr
    machine.run(*pip, "uninstall", "--yes", "triton-riscv")
    assert machine.run(*where) == theirs


def test_each_bundled_package_has_its_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if "/licenses/bundled/" in name]
        listed = archive.read(next(n for n in names if n.endswith("BUNDLED.txt"))).decode()
    packages = {line.split()[0] for line in listed.splitlines() if ", from " in line}
    assert {"libllvm21", "mlir", "icu", "libglib", "qemu", "triton"} <= packages
    assert "libc6-riscv64-cross" in packages
    folders = {name.split("/")[3] for name in names}
    assert {name for name in packages if not name.startswith("libgcc")} <= folders
