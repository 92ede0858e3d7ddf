"""The computer that an export is for, and the C compiler for it."""

import functools
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..compilation.cache import CheckedCacheManager
from ..compilation.target import HOST_IS_RISCV, Target
from ..deploy.toolchain import Cpu, RiscvToolchain, run_tool, runtime_inputs
from ..errors import InputError, SettingError
from ..settings import usable_cores
from ..system import programs
from ..tools import installed_tools


class Machine:
    """What an export is for: RISC-V Linux, or with `host`, this computer."""

    def __init__(self, toolchain: RiscvToolchain | None, mcpu: str | None, *, host: bool) -> None:
        if host and (mcpu or toolchain):
            raise InputError("an export for the host takes no other choice of CPU")
        self._toolchain = toolchain or RiscvToolchain.from_env()
        self._is_riscv = HOST_IS_RISCV or not host
        tools = installed_tools()
        runtime = tools.runtime(cross=self._is_riscv)
        self.sources = runtime / "src/export"
        if self._is_riscv:
            self.cpu, cc = self._toolchain.cpu(mcpu), self._toolchain.c_compiler()
            self.name, self.link_flags = str(self.cpu), ["-static"]
        else:
            self.cpu, cc = Cpu(Target(), "host"), [*tools.entries["host_cc"]]
            if tools.is_from_wheel:
                _check_host_c_library(cc)
            cc += ["-O2", "-fPIC", "-pthread", "-D_GNU_SOURCE", "-Qunused-arguments"]
            cc += [f"-I{runtime / 'include'}"]
            self.name, self.link_flags = "the CPU of the computer that exported it", []
        self.cc = [*cc, f"-I{self.sources}"]

    @property
    def vector_flags(self) -> list[str]:
        """For C whose loops gain by it. Other C runs on any core, to name a wrong one."""
        letters, *extensions = self.cpu.isa.removeprefix("rv64").split("_")
        if not (self._is_riscv and set(letters) >= set("imafdcv")) or self._toolchain.cc:
            return []
        more = "".join(f"_{name}" for name in ("zba", "zbb") if name in extensions)
        return ["-O3", f"-march=rv64gcv{more}"]

    def runtime(self, folder: Path) -> list[Path]:
        if self._is_riscv:
            return runtime_inputs(self._toolchain, folder, with_main=False)
        libraries = installed_tools().runtime(cross=False) / "lib"
        return [libraries / f"libtriton_riscv_{p}.a" for p in ("library", "device", "runtime")]

    def compile_runtime(
        self, files: Iterable[str | Path], folder: Path, flags: Sequence[str] = ()
    ) -> list[Path]:
        """Compiles to objects. A string is a pattern within backend/runtime.

        They are the same for every model, and take most of a minute. So Triton's cache keeps them.
        """
        command = [*self.cc, "-DNDEBUG", "-ffunction-sections", "-fdata-sections", *flags, "-c"]
        key = hashlib.sha256(repr((command, self._fingerprint)).encode()).hexdigest()
        cache = CheckedCacheManager(key)

        def compile_one(source: Path) -> Path:
            name = f"{source.parent.name}-{source.stem}.o"
            if kept := cache.get_group(name):
                return Path(shutil.copyfile(kept[name], folder / name))
            run_tool(*command, source, "-o", name, folder=folder)
            cache.put_group(name, {name: cache.put((folder / name).read_bytes(), name)})
            return folder / name

        found = ([f] if isinstance(f, Path) else sorted(self.sources.glob(f)) for f in files)
        with ThreadPoolExecutor(usable_cores()) as pool:
            return list(pool.map(compile_one, itertools.chain(*found)))

    @functools.cached_property
    def _fingerprint(self) -> object:
        sources = [file.read_bytes() for file in sorted(self.sources.rglob("*.[ch]"))]
        return run_tool(*self.cc, "--version"), installed_tools().fingerprint(), sources

    def compile_text(self, source: str, output: Path) -> Path:
        output.with_suffix(".c").write_text(source, "utf-8")
        run_tool(*self.cc, "-c", output.with_suffix(".c").name, folder=output.parent)
        return output


def _check_host_c_library(cc: list[str]) -> None:
    """The wheel has only RISC-V's."""
    source = "#include <stdio.h>\nint main(void) { return 0; }\n"
    if programs.run([*cc, "-xc", "-", "-o", os.devnull], text=source, check=False).returncode:
        raise SettingError(
            "an export for the host needs this computer's C headers and libraries; "
            "run `apt install gcc libc6-dev`, or your system's like"
        )
