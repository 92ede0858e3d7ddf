"""The same sources give the same bytes, wherever the checkout, the store and the kernel are."""

import hashlib
import shutil

import pytest

from support.commands import BOOTSTRAPPER, run
from triton_riscv_bootstrap.project import ROOT

HELPERS = """
import triton
import triton.language as tl

@triton.jit
def total(values):
    return tl.sum(tl.exp(values))
"""
KERNEL = """
import pathlib
import numpy as np
import triton
import triton.language as tl
import triton_riscv
from helpers.sums import total

@triton.jit(debug=True)
def kernel(x):
    values = tl.load(x + tl.arange(0, 64))
    tl.device_assert(values >= 0, "negative")
    tl.store(x, total(values))

if __name__ == "__main__":
    x = np.zeros(64, np.float32)
    triton_riscv.compile_kernel_to_elf(kernel, {"x": x}, (1,), "out/kernel.elf")
    compiled = kernel[(1,)](triton_riscv.from_numpy(x))
    assert x[0] == 64
    pathlib.Path("out", compiled.metadata.march or "host").write_bytes(compiled.asm["so"])
"""
EXPORT = """
import os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
import torch, triton_riscv
from torch import nn

torch.manual_seed(0)
layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 16), nn.Softmax(-1)
triton_riscv.export_model(nn.Sequential(*layers).eval(), (torch.randn(2, 3, 8, 8),), "model")
"""
SHIPPED = {"kernel.elf", "libkernel.a", "libshared.so"}


def digests(folder, pattern="*"):
    files = (path for path in folder.glob(pattern) if path.is_file())
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


def compile_kernels(folder, environment):
    for name in ("helpers", "out"):
        (folder / name).mkdir(parents=True)
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "helpers/sums.py").write_text(HELPERS)
    here = {"cwd": folder, "TRITON_CACHE_DIR": folder / "cache"}
    for target in ("native", "qemu"):
        run(environment / "bin/python", "kernel.py", TRITON_RISCV_TARGET=target, **here)
    command = (environment / "bin/triton-riscv", "compile", "kernel.py:kernel", "-s", "*fp32")
    for library in ("out/libkernel.a", "out/libshared.so"):
        run(*command, "-o", library, **here)
    return digests(folder / "out")


@pytest.mark.slow
def test_kernel_objects_do_not_depend_on_the_projects_folder(tmp_path):
    made = []
    for project in (tmp_path / "one", tmp_path / "elsewhere/zwei ü"):
        run(*BOOTSTRAPPER, "bootstrap", "--no-verify", cwd="/", TRITON_VENV=project / ".venv")
        made.append(compile_kernels(project / "kernels", project / ".venv"))
    assert made[0] == made[1] and made[0].keys() > SHIPPED

    outside = [compile_kernels(tmp_path / name, project / ".venv") for name in ("a", "b/c")]
    assert all(outside[0][name] == outside[1][name] for name in SHIPPED)


def test_an_export_does_not_depend_on_the_environment_or_the_cores(tmp_path):
    made = []
    for seed, environment in enumerate([tmp_path / "one/.venv", tmp_path / "zwei ü/env"], 1):
        here = environment.parent
        run(*BOOTSTRAPPER, "bootstrap", "--no-verify", cwd="/", TRITON_VENV=environment)
        caches = {"TRITON_CACHE_DIR": here / "a", "TORCHINDUCTOR_CACHE_DIR": here / "b"}
        run(
            environment / "bin/python",
            "-c",
            EXPORT,
            str(seed),
            cwd=here,
            PYTHONHASHSEED=seed,
            **caches,
        )
        made.append(digests(here / "model"))
    assert made[0] == made[1] and {"run", "libmodel.a", "weights.bin"} <= made[0].keys()
    assert str(ROOT).encode() not in (here / "model/libmodel.a").read_bytes()


@pytest.mark.slow
def test_two_bootstraps_from_nothing_give_the_same_bytes(clone, tmp_path):
    stray = {"CFLAGS": "-O0 -DSTRAY", "CXXFLAGS": "-O0", "LDFLAGS": "-s", "PYTHONPATH": tmp_path}
    (tmp_path / "yaml.py").write_text("raise SystemExit('a stray module was imported')")
    made = []
    for folder, variables in ((tmp_path / "one", {}), (tmp_path / "zwei ü/deeper", stray)):
        checkout = shutil.copytree(clone, folder / "checkout")
        own = f"import sys; sys.path.insert(0, {str(checkout / 'bootstrap')!r})\n"
        start = (BOOTSTRAPPER[0], "-c", own + "from triton_riscv_bootstrap import __main__")
        variables |= {"TRITON_RISCV_STORE": folder / "store", "CCACHE_DIR": folder / "ccache"}
        variables["TRITON_VENV"] = checkout / ".venv"
        run(*start, "bootstrap", "--without", "torch", cwd=checkout, **variables)
        results = checkout / ".venv/share/triton-riscv"
        made.append(
            digests(results / "native", "bin/*")
            | digests(results / "runtime", "[!.]*/**/*")
            | compile_kernels(checkout / "kernels", checkout / ".venv")
        )
    assert "bin/triton-riscv-opt" in made[0] and "riscv64/lib/libtriton_riscv_device.a" in made[0]
    assert made[0] == made[1]
