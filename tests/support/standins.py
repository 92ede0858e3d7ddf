"""Small repositories with the layout of LLVM, Triton, Buddy and PyTorch, and a bench to build them.

The manifest under test is the project's own, with only the addresses replaced. Each stand-in
writes down the settings that it was given.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import yaml

from support.repositories import commit, write_files
from triton_riscv_bootstrap import project

_RECORD = """
get_cmake_property(names CACHE_VARIABLES)
file(WRITE ${CMAKE_BINARY_DIR}/settings.txt "")
foreach(name ${names})
  file(APPEND ${CMAKE_BINARY_DIR}/settings.txt "${name}=${${name}}\\n")
endforeach()
"""
_START = "cmake_minimum_required(VERSION 3.20)\nproject(standin C)\n" + _RECORD
_START += "set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)\n"


def printing(text):
    return f'#include <stdio.h>\nint main(void) {{\n  return puts("{text}") < 0;\n}}\n'


LLVM = {
    "llvm/CMakeLists.txt": _START
    + """
add_executable(mlir-tblgen tblgen.c)
add_executable(FileCheck check.c)
install(TARGETS mlir-tblgen FileCheck)
foreach(package llvm/LLVM mlir/MLIR lld/LLD)
  file(WRITE ${CMAKE_BINARY_DIR}/lib/cmake/${package}Config.cmake "")
endforeach()
install(DIRECTORY ${CMAKE_BINARY_DIR}/lib DESTINATION .)
""",
    "llvm/tblgen.c": printing("LLVM version 0"),
    "llvm/check.c": printing("check"),
}

BUDDY = {
    "CMakeLists.txt": _START
    + """
find_package(LLVM REQUIRED CONFIG NO_DEFAULT_PATH)
find_package(MLIR REQUIRED CONFIG NO_DEFAULT_PATH)
add_executable(buddy-opt opt.c)
""",
    "opt.c": printing("func.func @double"),
}


def _python_project(name, packages):
    return {
        "setup.py": f"""
import json, os, pathlib, setuptools
from setuptools.command.build_py import build_py

class Build(build_py):
    def run(self):
        super().run()
        print("[1/1] Linking")
        pathlib.Path(self.build_lib, "{name}/built.json").write_text(json.dumps(dict(os.environ)))

setuptools.setup(name="{name}", version="1", cmdclass={{"build_py": Build}}, {packages})
""",
        "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\n',
    }


TRITON_PACKAGE = {
    "triton/__init__.py": "",
    "triton/answer.py": "ANSWER = 1\n",
    "triton/other.py": "OTHER = 1\n",
    "triton/_C/__init__.py": "",
    "triton/_C/libtriton.py": "from unittest.mock import Mock\n"
    "ir = Mock()\nir.builder().get_int32_ty.return_value = 'i32'\n",
}
TRITON = {
    **_python_project("triton", 'packages=["triton", "triton._C"], package_dir={"": "python"}'),
    **{f"python/{name}": text for name, text in TRITON_PACKAGE.items()},
}

TORCH_MODULE = """
import numpy

def arange(count):
    return numpy.arange(count)
"""
TORCH = {**_python_project("torch", 'packages=["torch"]'), "torch/__init__.py": TORCH_MODULE}


class Bench:
    """A store, a manifest, and a PATH with the toolchain's CMake, Ninja and compiler."""

    def __init__(self, root):
        self.root, self.store, self.venv = root, root / "the store", root / ".venv"
        self.components = {}
        named = os.environ.get("TRITON_RISCV_TOOLS") or Path(sys.prefix) / project.TOOLS
        tools = json.loads(Path(named).read_bytes())
        self.compiler = tools["host_cc"]
        # What a system would provide, in a folder that only this `cc` knows.
        system = {"include/numa.h": "", "include/flatbuffers/flatbuffers.h": ""}
        system |= {"include/zlib.h": "", "lib/libopenblas.so": ""}
        write_files(root / "system", system)
        cc = [*self.compiler, "-w", f"-I{root}/system/include", f"-B{root}/system/lib"]
        for name in ("cc", "c++"):
            self.program(name, f'exec {shlex.join(cc)} "$@"')
        self.program("flatc", "")
        kept = {n: v for n, v in os.environ.items() if not n.startswith(_STEERING)}
        self.env = kept | {
            "PATH": f"{root}/bin:{tools['llvm_bin']}:{os.environ['PATH']}",
            "TRITON_RISCV_STORE": str(self.store),
            "TRITON_VENV": str(self.venv),
            "COLUMNS": "200",
        }

    def program(self, name, script):
        write_files(self.root, {f"bin/{name}": f"#!/bin/sh\n{script}\n"})
        (self.root / "bin" / name).chmod(0o755)

    def take(self, *names):
        """Copies components from the project's manifest; returns the last."""
        ours = yaml.load(project.MANIFEST.read_bytes(), yaml.BaseLoader)["components"]
        for name in names:
            ours[name].pop("follows", None)  # the one that it follows may not be taken
            self.components[name] = ours[name]
        return ours[names[-1]]

    def pin_repository(self, component, name, files, submodules=None):
        pinned = commit(self.root / "remotes" / name, files, submodules)
        source = component["source"]
        source.pop("archive", None)
        address = (self.root / "remotes" / name).as_uri()
        source["git"] = {**source.get("git", {}), "url": address, "commit": pinned}
        component["use"] = "source"
        return self.root / "remotes" / name

    def command(self, *arguments):
        manifest = {"format": "1", "components": self.components}
        path = self.root / "toolchain.yaml"
        path.write_text(yaml.safe_dump(manifest))
        for name in self.components:  # so that the project's own series do not apply
            (self.root / "patches" / name).mkdir(parents=True, exist_ok=True)
        words = map(str, (*arguments, "--manifest", path))
        return [sys.executable, "-m", "triton_riscv_bootstrap", *words]

    def run(self, *arguments, status=0, **variables):
        env = self.env | {name: str(value) for name, value in variables.items()}
        done = subprocess.run(self.command(*arguments), env=env, capture_output=True, text=True)
        output = done.stdout + done.stderr
        assert done.returncode == status and "Traceback" not in output, output
        return output

    def python(self, code):
        command = [self.venv / "bin/python", "-I", "-B", "-c", code]
        return subprocess.check_output(command, text=True).strip()

    def settings(self, build):
        lines = (self.store / "builds" / build / "settings.txt").read_text().splitlines()
        return dict(line.partition("=")[::2] for line in lines)


_STEERING = ("TRITON_", "BUDDY_", "LLVM_", "JSON_", "CONDA_", "CCACHE_", "DISTCC_")
