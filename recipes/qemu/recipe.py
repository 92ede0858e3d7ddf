"""qemu-riscv64, the user-mode emulator behind the `qemu` target."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files, process
from triton_riscv_bootstrap.building import cmake, trees
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, program
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps

# Prints the vector length in bits, which only a working vector unit can tell.
_VECTOR_LENGTH = r"""
#include <riscv_vector.h>
#include <stdio.h>
int main(void) { printf("%zu bits\n", __riscv_vsetvlmax_e8m1() * 8); }
"""
_PLUGIN = r"""
#include <stdio.h>
int qemu_plugin_version = 2;
int qemu_plugin_install(void) { return puts("plugin loaded") < 0 || fflush(stdout); }
"""


def _is_plain(path: Path) -> bool:
    return bool(re.fullmatch(r"[\w./+-]+", str(path), re.ASCII))


class Qemu(Recipe):
    @property
    def emulator(self) -> Path:
        return self.prefix / "bin/qemu-riscv64"

    def verify(self, steps: Steps) -> None:
        source = steps.write(steps.scratch / "length.c", _VECTOR_LENGTH)
        guest = steps.scratch / "length"
        steps.run(
            cmake.toolchain_of(self).prefix / "bin/clang",
            *cmake.riscv64_flags(self.need("sysroot")),
            *("-march=rv64gcv", "-fuse-ld=lld", "-static", source, "-o", guest),
        )
        steps.expect("512 bits", self.emulator, "-cpu", "rv64,v=true,vlen=512", guest)

    def tools(self) -> dict[str, Any]:
        return {self.name.replace("-", "_"): self.emulator}

    def programs(self) -> dict[str, Path]:
        return {self.name.replace("qemu", "qemu-riscv64"): self.emulator}

    def variables(self) -> dict[str, str | Path]:
        return {"TRITON_RISCV_QEMU": self.emulator} if self.name == "qemu" else {}


class Prebuilt(Qemu):
    """Debian's static build runs on any distribution, but cannot load plugins."""

    def build(self, steps: Steps) -> None:
        for file in self.files:
            steps.unpack(file, self.prefix, strip=1, only=["bin/qemu-riscv64"])


class Source(Qemu):
    """A dynamic build with plugin support, for counting instructions."""

    compiles = True

    def prerequisites(self) -> list[Prerequisite]:
        return cmake.prerequisites(self)

    def build(self, steps: Steps) -> None:
        source, store = trees.source_tree(steps), steps.store
        if _is_plain(store.root) or steps.dry_run:
            self._build(steps, source, steps.build_folder(source), store.root)
            if not steps.dry_run:  # Meson leaves it, and it would count as the user's edit
                (source / "subprojects/.wraplock").unlink(missing_ok=True)
            return
        # Its scripts split paths at spaces, so it is built in a likeness of the store.
        parent = next(filter(_is_plain, [Path(tempfile.gettempdir()), Path("/tmp")]))
        with tempfile.TemporaryDirectory(prefix="triton-riscv-", dir=parent) as temporary:
            likeness = Path(temporary)
            (likeness / store.results.name).symlink_to(store.results)
            steps.copy(source, copy := likeness / store.sources.name / source.name)
            self._build(steps, copy, likeness / store.builds.name / self.name, likeness)

    def _build(self, steps: Steps, source: Path, folder: Path, root: Path) -> None:
        def reached(path: Path) -> Path:
            store = steps.store.root
            return root / path.relative_to(store) if path.is_relative_to(store) else path

        tools, helpers = cmake.toolchain_of(self), self.need("qemu-build-tools")
        programs = [reached(helpers.prefix / "bin"), reached(tools.prefix / "bin")]
        env = cmake.build_environment(self) | {
            "PATH": ":".join(map(str, [*programs, "/usr/bin", "/bin"])),
            # Not conda's wrapper or the prefix in its files, which have the store's own path.
            "PKG_CONFIG": "pkg-config.bin --define-prefix",
            "PKG_CONFIG_LIBDIR": str(reached(helpers.prefix / "lib/pkgconfig")),
            "PYTHONPATH": str(reached(helpers.prefix / "site-packages")),
            "PYTHONDONTWRITEBYTECODE": "1",
            "AR": "llvm-ar",
            "NM": "llvm-nm",
        }
        # configure splits its flags at spaces, so they go in a file that the compiler reads.
        flags = [*tools.flags, f"-ffile-prefix-map={root}=."]
        rpath = cmake.relative_rpath(self, helpers.prefix / "lib")
        flags += [*tools.link_flags, f"-Wl,-rpath,{rpath}", "-Qunused-arguments"]
        # Kernel headers before 5.12 can have openat2.h without this, which QEMU takes for granted.
        flags.append("-DRESOLVE_CACHED=0x20")
        # Named by its content, so that other flags are another command to Ninja.
        listed = folder / f"flags-{files.digest_of(flags)[:8]}"
        steps.write(listed, "".join(f'"{flag}"\n' for flag in flags))
        configure = [str(source / "configure"), f"--cc={tools.cc.name} @{listed}"]
        configure += ["--cxx=false", "--python=python3", *self.list_option("configure")]
        stamp = folder / "configured.json"
        if steps.dry_run or files.read_json(stamp) != configure:
            steps.write(stamp, "")
            steps.run(*configure, cwd=folder, env=env)
            steps.write(stamp, json.dumps(configure))
        steps.run(
            tools.ninja, "-C", folder, f"-j{cmake.compile_jobs(self)}", "qemu-riscv64", env=env
        )
        steps.copy(folder / "qemu-riscv64", self.emulator)
        steps.copy(source / "include/qemu/qemu-plugin.h", self.prefix / "include/qemu-plugin.h")

    def verify(self, steps: Steps) -> None:
        super().verify(steps)
        tools, plugin = cmake.toolchain_of(self), steps.scratch / "plugin.so"
        source = steps.write(steps.scratch / "plugin.c", _PLUGIN)
        steps.run(
            tools.cc, *tools.flags, *tools.link_flags, "-shared", "-fPIC", source, "-o", plugin
        )
        emulate = (self.emulator, "-cpu", "rv64,v=true", "-plugin", "./plugin.so", "./length")
        if "plugin loaded" not in steps.run(*emulate, cwd=steps.scratch) and not steps.dry_run:
            raise self.failed_check("the emulator does not run its plugin")


class System(Qemu):
    @property
    def emulator(self) -> Path:
        return Path(shutil.which("qemu-riscv64") or "qemu-riscv64").resolve()

    def prerequisites(self) -> list[Prerequisite]:
        return [program("qemu-riscv64", "qemu-user")]

    def inputs(self) -> dict[str, str]:
        self.version = process.run([self.emulator, "--version"]).split()[2]
        return {"version": self.version, "location": str(self.emulator)}
