"""Copies the toolchain's results into one folder that works wherever it is put."""

import json
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from triton_riscv.export.c_libraries import HEADER_FOLDERS
from triton_riscv_bootstrap import files, process
from triton_riscv_bootstrap.building.recipe import Recipe

_LLVM_PROGRAMS = ("clang", "ld.lld", "llvm-ar", "llvm-objcopy", "llvm-objdump", "llvm-symbolizer")
_IN_EVERY_MANYLINUX = ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1")
_C_LIBRARY = "usr/riscv64-linux-gnu"
# Debian's cross packages also have sanitisers, OpenMP and name services, which nothing links.
_C_LIBRARY_FILES = ("*crt[1in].o", "ld-*", "libc.*", "libc_nonshared.a", "libm.*", "libgcc_s*")
_EMPTY_LIBRARIES = ("libdl.*", "libpthread*", "librt.*")
_GCC_FILES = ("crt*.o", "libgcc*")


class Contents:
    def __init__(self, toolchain: Mapping[str, Recipe], folder: Path) -> None:
        self._toolchain, self._folder = toolchain, folder
        self.originals: list[Path] = []  # of the programs and libraries, for their licences

    def write(self) -> None:
        llvm, native = self._result("llvm"), self._result("native")
        for name in _LLVM_PROGRAMS:
            self._add_program(llvm / "bin" / name, "llvm", llvm)
        for program in sorted((native / "bin").iterdir()):
            self._add_program(program, "llvm", llvm)
        (headers,) = llvm.glob("lib/clang/*/include")
        _copy_tree(headers, self._folder / "llvm" / headers.relative_to(llvm))
        emulator = self._result("qemu-plugins") / "bin/qemu-riscv64"
        self._add_program(emulator, "qemu", self._result("qemu-build-tools"))
        for machine, prefix in self._toolchain["runtime"].tools()["runtime"].items():
            _copy_tree(prefix, self._folder / "runtime" / machine)
        # It is loaded after the library that it needs, but auditwheel cannot know that.
        for_python = self._folder / "runtime/host/lib/libtriton_riscv_python.so"
        _patchelf("--set-rpath", "$ORIGIN", for_python)
        self._add_sysroot()
        for library in HEADER_FOLDERS:
            _copy_tree(self._result(library), self._folder / "libraries" / library)
        (site,) = self._toolchain["triton"].python_paths()
        _copy_tree(site / "triton", self._folder / "python/triton")
        shutil.copyfile(Path(__file__).with_name("own_triton.py"), self._folder / "__init__.py")
        self._write_tools_file()

    def _result(self, component: str) -> Path:
        return self._toolchain[component].result

    def _add_program(self, program: Path, part: str, prefix: Path) -> None:
        """With the libraries that it takes from `prefix`. Two prefixes may differ in those."""
        copy = self._copy(program, self._folder / part / "bin")
        if not program.is_relative_to(prefix):  # we built it, for its place in the store
            process.run([self._result("llvm") / "bin/llvm-strip", copy])
            _patchelf("--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy)
        for library in _libraries(program, prefix / "lib"):
            self._copy(library, self._folder / part / "lib")

    def _copy(self, file: Path, folder: Path) -> Path:
        """A wheel holds no links, so a file takes the name by which it is asked for."""
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / file.name).exists():
            shutil.copyfile(file, folder / file.name)
            (folder / file.name).chmod(0o755)
            self.originals.append(file.resolve())
        return folder / file.name

    def _add_sysroot(self) -> None:
        original, copy = self._result("sysroot"), self._folder / "sysroot"
        _copy_tree(original / _C_LIBRARY / "include", copy / "usr/include")
        gcc = self._toolchain["sysroot"].tools()["gcc_install_dir"]
        for source, patterns, folder in (
            (original / _C_LIBRARY / "lib", _C_LIBRARY_FILES + _EMPTY_LIBRARIES, copy / "lib"),
            (gcc, _GCC_FILES, copy / gcc.relative_to(original)),
        ):
            for file in (file for pattern in patterns for file in source.glob(pattern)):
                self._copy(file, folder)
        script = copy / "lib/libc.so"  # for the linker, with paths inside the sysroot
        script.write_text(script.read_text().replace(f"/{_C_LIBRARY}/", "/"))

    def _write_tools_file(self) -> None:
        shaping = [recipe.key for recipe in self._toolchain.values() if recipe.shapes_code]
        gcc = self._toolchain["sysroot"].tools()["gcc_install_dir"]
        programs, emulator = "$ORIGIN/llvm/bin", "$ORIGIN/qemu/bin/qemu-riscv64"
        tools = {
            "format": 1,
            "key": files.digest_of(shaping),
            "llvm_bin": programs,
            "host_cc": [f"{programs}/clang", "--no-default-config", "-fuse-ld=lld"],
            "opt": f"{programs}/triton-riscv-opt",
            "compile": f"{programs}/triton-riscv-compile",
            "qemu": emulator,
            "qemu_plugins": emulator,
            "sysroot": "$ORIGIN/sysroot",
            "gcc_install_dir": f"$ORIGIN/sysroot/{gcc.relative_to(self._result('sysroot'))}",
            "runtime": {machine: f"$ORIGIN/runtime/{machine}" for machine in ("host", "riscv64")},
            **{library: f"$ORIGIN/libraries/{library}" for library in HEADER_FOLDERS},
        }
        (self._folder / "tools.json").write_text(json.dumps(tools, indent=1) + "\n")


def _patchelf(*arguments: str | Path) -> str:
    return process.run([Path(sys.executable).with_name("patchelf"), *arguments])


def _libraries(binary: Path, folder: Path) -> Iterator[Path]:
    """Those that it loads from `folder`, directly or not. The rest are the system's."""
    for name in _patchelf("--print-needed", binary).split():
        if (folder / name).exists() and name not in _IN_EVERY_MANYLINUX:
            yield folder / name
            yield from _libraries(folder / name, folder)


def _copy_tree(source: Path, copy: Path) -> None:
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
