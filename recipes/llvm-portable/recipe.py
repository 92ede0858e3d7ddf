"""The part of Debian's riscv64 LLVM that runs on a board, with every library that it loads.

On the PC, the whole packages are what `native` and `runtime` are cross-compiled against.
"""

import shlex
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building import cross
from triton_riscv_bootstrap.building.component import Toolchain
from triton_riscv_bootstrap.building.steps import Steps

_PROGRAMS = ("ld.lld", "llvm-symbolizer")
_TRIPLE = "riscv64-linux-gnu"


class Portable(cross.CrossBuilt):
    @property
    def _root(self) -> Path:
        return self.workspace.store.builds / self.name

    @property
    def _llvm(self) -> Path:
        return self._root / f"usr/lib/llvm-{self.version.partition('.')[0]}"

    def prepare_toolchain(self) -> None:
        steps = Steps(self)
        root = steps.build_folder(Path(files.digest_of([file.sha256 for file in self.files])))
        tablegen, emulated = self._llvm / "bin/mlir-tblgen", root / "mlir-tblgen"
        if not emulated.exists():  # it comes last, so it also marks a whole root
            steps.remove(root / "usr")
            for file in self.files:
                package = self.workspace.downloader.fetch(file, self.pin)
                steps.unpack(package, root, only=["usr/*"])
            steps.link(root / "lib", root / "usr/lib")
            tablegen.rename(emulated)
        command = shlex.join(map(str, [self.pc["qemu"].tools()["qemu"], "-L", root, emulated]))
        script = f'#!/bin/sh\nexec {command} "$@"\n'
        if not tablegen.exists() or tablegen.read_text("utf-8") != script:  # else all is rebuilt
            files.write_atomically(tablegen, script, executable=True)

    def toolchain(self) -> Toolchain | None:
        if not self.pc or not (own := self.pc["llvm"].toolchain()):
            return None
        flags = ["--no-default-config", f"--target={_TRIPLE}", "-march=rv64gc"]
        programs = (own.cc, own.cxx, own.cmake, own.ninja, own.ccache)
        return Toolchain(self._llvm, *programs, flags, link_flags=["-fuse-ld=lld"])

    def cross_build(self, steps: Steps) -> None:
        self.prepare_toolchain()
        for name in _PROGRAMS:
            steps.copy(self._llvm / "bin" / name, self.prefix / "libexec" / name)
            self._copy_libraries(steps, self.prefix / "libexec" / name)
            cross.write_starter(self, name, self.result / "lib")
        for notice in self._root.glob("usr/share/doc/*/copyright"):
            steps.copy(notice, self.prefix / "licenses" / notice.parent.name)

    def _copy_libraries(self, steps: Steps, binary: Path) -> None:
        readelf = self.pc["llvm"].tools()["llvm_bin"] / "llvm-readelf"
        for name in steps.run(readelf, "--needed-libs", binary).split()[2:-1]:
            if not (copy := self.prefix / "lib" / name).exists():
                steps.copy(self._root / "usr/lib" / _TRIPLE / name, copy)
                self._copy_libraries(steps, copy)

    def verify(self, steps: Steps) -> None:
        for name in _PROGRAMS:
            steps.expect(self.version, self.prefix / "bin" / name, "--version")

    def tools(self) -> dict[str, Any]:
        """A whole LLVM comes first, as it also has what builds executables."""
        return {"llvm_bin": self.prefix / "bin"} if "llvm" in self.workspace.choices.dropped else {}
