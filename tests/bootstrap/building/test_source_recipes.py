"""The source recipes, on small repositories with the real projects' layouts."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import time
from urllib.parse import urlsplit

import pytest

from support import standins
from support.commands import BOOTSTRAPPER, run
from support.programs import need
from support.repositories import commit, diff, git, write_files
from support.standins import Bench
from support.toy import sha256, tarball
from triton_riscv_bootstrap import project


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def llvm_for_triton(bench, files=standins.LLVM):
    component = bench.take("llvm-triton")
    bench.pin_repository(component, "llvm", files)
    return component


def snapshot(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts and path.is_file())
    return {path: path.read_bytes() for path in paths}


def test_triton_is_built_offline_and_patched_against_its_own_llvm(bench):
    llvm_for_triton(bench)
    triton = bench.take("nlohmann-json", "python-build-tools", "triton")
    bench.pin_repository(triton, "triton", standins.TRITON)
    patch = diff("python/triton/answer.py", "ANSWER = 1\n", "ANSWER = 2\n")
    write_files(bench.root / "patches/triton", {"0001-two.patch": patch})

    output = bench.run("bootstrap", "--jobs", "3")
    assert output.index("triton (source") < output.index("llvm-triton: fetching")
    assert "0001-two.patch: APPLIED" in output
    assert bench.python("from triton.answer import ANSWER; print(ANSWER)") == "2"
    llvm = bench.settings("llvm-triton")
    assert llvm["LLVM_TARGETS_TO_BUILD"] == "host;NVPTX;AMDGPU"
    assert llvm["LLVM_ENABLE_PROJECTS"] == "mlir;lld"
    assert llvm["CMAKE_C_COMPILER_LAUNCHER"].endswith("/ccache")
    built = json.loads(next(bench.store.glob("results/triton-*/*/triton/built.json")).read_bytes())
    assert os.access(f"{built['LLVM_SYSPATH']}/bin/FileCheck", os.X_OK)
    assert os.path.isfile(f"{built['JSON_SYSPATH']}/include/nlohmann/json.hpp")
    assert (built["TRITON_OFFLINE_BUILD"], built["MAX_JOBS"]) == ("1", "3")
    assert "built in" not in bench.run("bootstrap")
    assert "-DCMAKE_CXX_FLAGS= -w" in shlex.split(built["TRITON_APPEND_CMAKE_ARGS"])

    # An edit to the fetched tree is built as it is, and can then become part of the series.
    tree = json.loads(bench.run("env", "--json"))["TRITON_DIR"]
    write_files(bench.root / tree, {"python/triton/answer.py": "ANSWER = 3\n"})
    assert "edit to python/triton/answer.py" in bench.run("rebuild")
    assert bench.python("from triton.answer import ANSWER; print(ANSWER)") == "3"
    assert "0001-two.patch: REFRESHED" in bench.run("patch", "export")
    assert "+ANSWER = 3" in (bench.root / "patches/triton/0001-two.patch").read_text()

    # The user's own trees replace both, unpatched and untouched.
    own = bench.root / "my triton"
    commit(own, standins.TRITON)
    write_files(own, {"python/triton/answer.py": "ANSWER = 4\n", "notes.txt": "mine"})
    prefix = shutil.copytree(built["LLVM_SYSPATH"], bench.root / "my llvm")
    write_files(prefix, {"lib/cmake/llvm/LLVMConfig.cmake": "set(LLVM_PACKAGE_VERSION 22.1.8)"})
    before = snapshot(own)
    output = bench.run("bootstrap", TRITON_DIR=own, LLVM_SYSPATH=prefix)
    assert "has LLVM 22.1.8, but the pinned Triton needs 24" in output
    assert bench.python("from triton.answer import ANSWER; print(ANSWER)") == "4"
    where = (
        "import triton, pathlib; print(pathlib.Path(triton.__path__[0], 'built.json').read_text())"
    )
    assert json.loads(bench.python(where))["LLVM_SYSPATH"] == str(prefix)
    assert snapshot(own) == before
    write_files(own, {"python/triton/other.py": "OTHER = 2\n"})
    assert "other.py" in bench.run("status", TRITON_DIR=own, LLVM_SYSPATH=prefix)

    shutil.rmtree(prefix / "lib/cmake/lld")
    output = bench.run("bootstrap", status=1, TRITON_DIR=own, LLVM_SYSPATH=prefix)
    assert "lld/LLDConfig.cmake (for llvm-triton)" in output and "liblld-24-dev" in output


def test_a_distribution_of_llvm_builds_and_installs_only_its_parts(bench):
    # As LLVM's own target does, it installs into the prefix that was configured.
    project_file = (
        standins.LLVM["llvm/CMakeLists.txt"]
        + """
add_executable(unwanted broken.c)
add_custom_target(install-distribution ${CMAKE_COMMAND} --install .
                  DEPENDS ${LLVM_DISTRIBUTION_COMPONENTS})
"""
    )
    files = {**standins.LLVM, "llvm/CMakeLists.txt": project_file, "llvm/broken.c": "#error"}
    llvm = llvm_for_triton(bench, files)
    llvm["source"]["options"]["distribution"] = ["mlir-tblgen", "FileCheck"]
    bench.run("bootstrap", "--only", "llvm-triton", "--source", "llvm-triton=source")
    programs = bench.store.glob("results/llvm-triton-*/bin/*")
    assert sorted(each.name for each in programs) == ["FileCheck", "mlir-tblgen"]


def test_buddy_is_optional_and_is_built_on_its_llvm_submodule(bench):
    commit(bench.root / "llvm", standins.LLVM)
    commit(bench.root / "unwanted", {"large": ""})
    links = {"llvm": bench.root / "llvm", "thirdparty/unwanted": bench.root / "unwanted"}
    bench.pin_repository(bench.take("buddy-mlir"), "buddy", standins.BUDDY, links)
    assert "buddy" not in bench.run("bootstrap", "--dry-run")

    output = bench.run("bootstrap", "--with", "buddy-mlir")
    assert "experimental" in output and "unwanted" not in output
    llvm = bench.settings("buddy-mlir-llvm")
    assert (llvm["LLVM_ENABLE_ASSERTIONS"], llvm["LLVM_INCLUDE_TESTS"]) == ("ON", "ON")
    assert bench.settings("buddy-mlir")["MLIR_DIR"].endswith("buddy-mlir-llvm/lib/cmake/mlir")
    tools = json.loads((bench.venv / project.TOOLS).read_bytes())
    assert subprocess.check_output(tools["buddy_opt"]) == b"func.func @double\n"


def publish(component, server, entries):
    """Serves a stand-in under the pinned release's own path, which has no digest yet."""
    pin = component["prebuilt"]
    path = urlsplit(pin["archive"]["url"]).path
    server.add(path.replace("{version}", pin["version"]), tarball(entries))
    pin["archive"]["url"] = server.address + path
    del pin["hosts"]


def test_buddys_release_is_recorded_on_first_use(bench, server):
    opt = b"#!/bin/sh\necho release @double\n"
    publish(bench.take("buddy-mlir"), server, {"./bin/buddy-opt": opt})
    flags = ("--source", "buddy-mlir=prebuilt")
    bench.run("lock")
    plan = bench.run("bootstrap", *flags, "--dry-run")
    assert re.search(rf"fetch (buddy-\S+) from {server.address}.*\n  unpack \1 into", plan)
    assert "no digest for buddy-" in bench.run("bootstrap", *flags, "--locked", status=1)
    assert not server.requests

    assert "recording it" in bench.run("bootstrap", *flags)
    assert subprocess.check_output(bench.venv / "bin/buddy-opt") == b"release @double\n"
    assert "is up to date" in bench.run("lock", "--reset")
    assert "recording it" not in bench.run("bootstrap", "--locked")
    assert len(server.requests) == 1


def test_triton_is_built_against_its_own_release_of_llvm(bench, server):
    program = b"#!/bin/sh\necho LLVM version 24\n"
    programs = {f"llvm-release/bin/{name}": program for name in ("mlir-tblgen", "FileCheck")}
    publish(bench.take("llvm-triton"), server, programs)
    triton = bench.take("nlohmann-json", "python-build-tools", "triton")
    bench.pin_repository(triton, "triton", standins.TRITON)
    bench.run("bootstrap", "--source", "llvm-triton=prebuilt")
    built = json.loads(next(bench.store.glob("results/triton-*/*/triton/built.json")).read_bytes())
    assert subprocess.check_output(f"{built['LLVM_SYSPATH']}/bin/FileCheck") == b"LLVM version 24\n"


def test_a_release_of_llvm_must_have_the_digest_that_triton_publishes(bench, server):
    program = b"#!/bin/sh\necho LLVM version 24\n"
    llvm = bench.take("llvm-triton")
    publish(llvm, server, {f"top/bin/{name}": program for name in ("mlir-tblgen", "FileCheck")})
    triton = bench.take("nlohmann-json", "python-build-tools", "triton")
    (release,) = server.files.values()
    for digest, status in (("0" * 64, 1), (sha256(release), 0)):
        info = {"llvm_hash": llvm["source"]["git"]["commit"], "sha256sum": {"ubuntu-x64": digest}}
        files = {**standins.TRITON, "cmake/llvm-info.json": json.dumps(info)}
        bench.pin_repository(triton, "triton", files)
        output = bench.run("bootstrap", "--source", "llvm-triton=prebuilt", status=status)
        assert ("llvm-info.json does not list" in output) == bool(status)


def test_a_warning_does_not_fail_tritons_build_and_the_users_flags_stay(bench):
    triton = bench.take("llvm-triton", "nlohmann-json", "python-build-tools", "triton")
    triton["source"]["options"]["defines"] = "CMAKE_CXX_FLAGS=-DMINE=1"
    plan = bench.run("bootstrap", "--dry-run", "--source", "triton=source")
    words = shlex.split(next(line for line in plan.splitlines() if "pip wheel" in line))
    given = next(word for word in words if word.startswith("TRITON_APPEND_CMAKE_ARGS="))
    flags = dict(each.split("=", 1) for each in shlex.split(given.partition("=")[2]))
    source = write_files(bench.root, {"warns.c": "int f(void) { int unused; return MINE; }\n"})
    tritons = ["-Wall", "-Werror", "-fsyntax-only", source / "warns.c"]
    subprocess.run([*bench.compiler, *flags["-DCMAKE_CXX_FLAGS"].split(), *tritons], check=True)


@pytest.mark.parametrize("python", ["3.12", "3.13", "3.14"])
def test_a_boards_torch_is_locked(bench, python):
    flags = ["--dry-run", "--host", "riscv64", "--python", python, "--only", "torch", "--locked"]
    command = [*bench.command("bootstrap")[:-2], *flags]
    wheel = f"fetch torch-2.13.0+cpu-cp{python.replace('.', '')}-"
    by_default = subprocess.check_output(command, env=bench.env, text=True)
    assert ("python3-torch_2.14.1" if python == "3.14" else wheel) in by_default
    command += ["--source", "torch=prebuilt"]
    assert wheel in subprocess.check_output(command, env=bench.env, text=True)


def test_a_source_that_a_host_lacks_is_refused_with_the_reason(bench):
    bench.take("llvm")
    flags = ("--dry-run", "--host", "riscv64", "--source", "llvm=prebuilt")
    assert "conda-forge has no LLVM for riscv64" in bench.run("bootstrap", *flags, status=1)


def test_a_buddy_that_the_user_has_built_is_used_as_it_is(bench):
    bench.take("buddy-mlir")
    own = bench.root / "buddy"
    commit(own, {**standins.BUDDY, ".gitignore": "build\n"})
    write_files(own, {"build/bin/buddy-opt": "#!/bin/sh\necho mine @double\n"})
    (own / "build/bin/buddy-opt").chmod(0o755)
    before = snapshot(own)
    bench.run("bootstrap", "--with", "buddy-mlir", "--offline", BUDDY_DIR=own)
    assert subprocess.check_output(bench.venv / "bin/buddy-opt") == b"mine @double\n"
    assert snapshot(own) == before and git(own, "status", "--short") == ""


def test_torch_is_built_for_the_cpu_and_cured_of_a_fortran_mismatch(bench):
    cure = bench.root / "system/lib/libgfortran.so.5"
    source = write_files(bench.root, {"fortran.c": "int gfortran_10;\n"}) / "fortran.c"
    subprocess.run([*bench.compiler, "-shared", "-fPIC", source, "-o", cure], check=True)
    torch = bench.take("numpy", "python-build-tools", "torch")
    module = "import ctypes\nctypes.CDLL(None).gfortran_10\n" + standins.TORCH_MODULE
    bench.pin_repository(torch, "torch", {**standins.TORCH, "torch/__init__.py": module})
    del torch["prebuilt"]
    torch["source"] |= {"needs": "python-build-tools", "options": {"libgfortran": str(cure)}}

    assert f"only with {cure} first" in bench.run("bootstrap")
    assert bench.python("import torch; print(torch.arange(2))") == "[0 1]"
    built = json.loads(next(bench.store.glob("results/torch-*/*/torch/built.json")).read_bytes())
    assert (built["USE_CUDA"], built["USE_XNNPACK"], built["BLAS"]) == ("0", "0", "OpenBLAS")


def test_missing_prerequisites_are_reported_together_before_any_work(bench):
    llvm_for_triton(bench)
    bench.take("buddy-mlir")
    (bench.root / "bin/flatc").unlink()
    (bench.root / "bin/c++").unlink()
    flags = ("--with", "buddy-mlir,llvm-triton", "--launcher", "sccache", "--offline")
    output = bench.run("bootstrap", *flags, status=1, PATH=bench.root / "bin")
    for missing in ("cmake (for llvm-triton)", "c++ (for llvm-triton)", "flatc (for buddy-mlir)"):
        assert missing in output
    assert re.search("apt install .*flatbuffers-compiler.* ninja-build.* sccache", output)
    assert not (bench.store / "sources").exists()


def test_an_interrupted_build_resumes(bench):
    llvm_for_triton(bench)
    compiled, gate = bench.root / "compiled", bench.root / "gate"
    # Lets the first file through, and holds the second until the gate is there.
    script = f'[ -e "{gate}" ] || [ ! -s "{compiled}" ] || {{ touch "{gate}"; sleep 600; }}'
    bench.program("launcher", f'{script}\n"$@" && echo "$*" >> "{compiled}"')
    flags = ("bootstrap", "--only", "llvm-triton", "--jobs", "1", "--launcher", "launcher")
    with subprocess.Popen(bench.command(*flags), env=bench.env, stdout=subprocess.DEVNULL) as job:
        while not gate.exists() and job.poll() is None:
            time.sleep(0.05)
        job.send_signal(signal.SIGINT)
    assert job.returncode == 130 and not any(bench.store.glob("results/*[!l]/.triton-riscv"))
    bench.run(*flags)
    assert sorted(re.findall(r"(\w+\.c)$", compiled.read_text(), re.M)) == ["check.c", "tblgen.c"]


@pytest.mark.slow
def test_distcc_spreads_a_build_over_loopback(bench):
    need("distcc")
    system = os.path.dirname(need("gcc"))
    llvm_for_triton(bench)
    for name in ("cc", "c++"):
        (bench.root / "bin" / name).unlink()
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    server = [need("distccd"), "--daemon", "--no-detach", "--log-stderr", "--log-level=info"]
    server += ["--listen=127.0.0.1", "--allow=127.0.0.1", f"--port={port}"]
    server += ["--user=nobody"] if os.geteuid() == 0 else []
    env = os.environ | {"PATH": system}
    with subprocess.Popen(
        server, env=env, stderr=subprocess.PIPE, text=True, process_group=0
    ) as daemon:
        try:
            next(line for line in daemon.stderr if "daemon started" in line)
            hosts = {"DISTCC_HOSTS": f"127.0.0.1:{port}/5", "DISTCC_FALLBACK": 0}
            path = f"{system}:{bench.env['PATH']}"
            flags = ("--only", "llvm-triton", "--launcher", "distcc")
            bench.run("bootstrap", *flags, PATH=path, **hosts)
        finally:
            daemon.terminate()
        assert daemon.stderr.read().count("COMPILE_OK") == 2
    assert " -j5" in next(bench.store.glob("logs/*/llvm-triton.log")).read_text()


@pytest.mark.parametrize(
    "python, torch",
    [("3.11", "torch 2.13.0 (source)"), ("3.13", "pypi.riseproject.dev/simple or")],
)
def test_the_plan_for_a_board(bench, python, torch):
    flags = ["--dry-run", "--host", "riscv64", "--python", python, "--source", "llvm=source"]
    command = [*bench.command("bootstrap")[:-2], *flags, "--source", "triton=source", "--offline"]
    plan = subprocess.check_output(command, env=bench.env, text=True)
    for expected in (
        "2078da43e25a4623cab2d0d60decddf709aaea28",
        "-DLLVM_LINK_LLVM_DYLIB=ON",
        "b010a18d2b648cab83c83967ff26b8fde11acdc6",
        "TRITON_OFFLINE_BUILD=1",
        "apply 0002-",
        "notice: triton (source, riscv64) is a path that this project has not run",
        torch,
    ):
        assert expected in plan
    assert "apply 0003-" not in plan and "qemu" not in plan
    assert not (bench.store / "sources").exists()


@pytest.mark.slow
def test_the_real_qemu_builds_in_a_store_with_a_space(tmp_path):
    variables = {"TRITON_RISCV_STORE": tmp_path / "the störe", "TRITON_VENV": tmp_path / "venv"}
    output = run(*BOOTSTRAPPER, "bootstrap", "--only", "qemu-plugins", cwd=tmp_path, **variables)
    assert "qemu-plugins: built" in output


@pytest.mark.parametrize("python", ["3.11", "3.14"])
def test_a_board_builds_no_triton_by_default(bench, python):
    flags = ["--dry-run", "--host", "riscv64", "--python", python, "--source", "llvm=source"]
    command = [*bench.command("bootstrap")[:-2], *flags, "--without=torch", "--offline", "--locked"]
    plan = subprocess.check_output(command, env=bench.env, text=True)
    assert (
        "triton 3.9.0 (portable)" in plan and "triton-3.9.0-cp311-cp311-manylinux_2_27_x86" in plan
    )
    assert "apply 0002-" in plan and "llvm-triton" not in plan
