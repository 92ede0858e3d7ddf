"""What the patches in patches/triton do to the installed Triton."""

import hashlib
import os
import subprocess

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.runtime import cache

import triton_riscv
from support.repositories import write_files
from support.standins import Bench
from triton_riscv_bootstrap import patching, project


@triton.jit
def inverse_kernel(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    v = tl.load(x + i)
    tl.store(out + i, tl.math.asin(v))
    tl.store(out + N + i, tl.math.acos(v))
    tl.store(out + 2 * N + i, tl.atan(v))
    tl.store(out + 3 * N + i, tl.math.atan2(v, -0.5))


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_inverse_trigonometry(dtype):
    x, out = np.linspace(-1, 1, 32, dtype=dtype), np.zeros((4, 32), dtype)
    inverse_kernel[(1,)](triton_riscv.from_numpy(x), triton_riscv.from_numpy(out), 32)
    expected = [np.arcsin(x), np.arccos(x), np.arctan(x), np.arctan2(x, dtype(-0.5))]
    np.testing.assert_allclose(out, expected, rtol=8 * np.finfo(dtype).eps)


def test_a_library_is_hashed_again_only_when_it_changes(tmp_path, monkeypatch):
    library = tmp_path / "libtriton.so"
    hashed, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *a: hashed.append(a) or file_digest(*a))
    for count, content in enumerate([b"one", b"other"], 1):
        library.write_bytes(content)
        for _ in range(2):
            assert cache._remembered_sha256(str(library)) == hashlib.sha256(content).hexdigest()
        assert len(hashed) == count


@pytest.mark.parametrize("damage", ["", "[]", "null"])
def test_a_damaged_note_of_a_digest_is_made_again(tmp_path, damage):
    library = tmp_path / "libtriton.so"
    library.write_bytes(b"one")
    digest = cache._remembered_sha256(str(library))
    next(tmp_path.glob("__pycache__/*.json")).write_text(damage)
    assert cache._remembered_sha256(str(library)) == digest


@pytest.mark.parametrize("backends, libraries", [("", 0), ("nvidia", 1), ("nvidia;amd", 3)])
@pytest.mark.parametrize("nanobind", ["nanobind-static", "${TRITON_NANOBIND_LIB}"])
def test_gpu_targets_are_linked_only_with_their_backends(tmp_path, backends, libraries, nanobind):
    series = patching.load_series(project.ROOT / "patches/triton", ["0003"])
    (patch,) = (patch for patch in series if patch.opt_in)
    hunk = os.fsdecode(patch.text).rpartition("@@")[2].split("\n")[1:]
    before = "".join(f"{line[1:]}\n" for line in hunk if line.startswith((" ", "-")))
    text = "cmake_minimum_required(VERSION 3.20)\nset(TRITON_LIBRARIES\n" + before
    text += f"    {nanobind}\n  )\n"
    tree = write_files(
        tmp_path / "tree", {"CMakeLists.txt": text + "message(${TRITON_LIBRARIES})\n"}
    )
    patching.apply(patching.Tree(tree), [patch])
    command = ["cmake", f"-DTRITON_CODEGEN_BACKENDS={backends}", "-P", tree / "CMakeLists.txt"]
    linked = subprocess.check_output(command, env=Bench(tmp_path).env, stderr=subprocess.STDOUT)
    assert linked.count(b"NVPTX") + linked.count(b"AMDGPU") == libraries
    assert linked.startswith(b"LLVMPasses") and b"Python3::Module" in linked
