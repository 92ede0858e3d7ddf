"""Configures, builds and installs a CMake project with Ninja, reproducibly."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from triton_riscv_bootstrap import files, process
from triton_riscv_bootstrap.building.component import PlannedComponent, Toolchain
from triton_riscv_bootstrap.building.jobs import Jobs, Machine
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, program
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.errors import CommandError

LINK_KINDS = ("EXE", "SHARED", "MODULE")
# The sources are a snapshot, so ccache need not distrust new files, nor precompiled headers.
_CCACHE_SLOPPINESS = "pch_defines,time_macros,include_file_mtime,include_file_ctime"


def toolchain_of(recipe: PlannedComponent) -> Toolchain:
    """That of the nearest need that has one, else the system's."""
    found = (need.toolchain() for need in recipe.closure()[1:])
    return next(filter(None, found), Toolchain(Path("/usr"), Path("cc"), Path("c++")))


def prerequisites(recipe: PlannedComponent) -> list[Prerequisite]:
    """The build programs that must come from the system."""
    tools = toolchain_of(recipe)
    packages = {tools.cc: "gcc", tools.cxx: "g++", tools.cmake: "cmake", tools.ninja: "ninja-build"}
    needed = [program(path, name) for path, name in packages.items() if not path.is_absolute()]
    launcher = recipe.workspace.launcher
    return needed + ([] if launcher in (None, "none", "ccache") else [program(str(launcher))])


def jobs_of(recipe: PlannedComponent) -> Jobs:
    """Unless --jobs says otherwise, distcc gets as many jobs as its hosts take."""
    requested = recipe.workspace.jobs
    spreaders = (recipe.workspace.launcher or "", os.environ.get("CCACHE_PREFIX", ""))
    distcc = next((name for name in spreaders if Path(name).name == "distcc"), None)
    if not requested and distcc and shutil.which(distcc):
        with contextlib.suppress(CommandError):  # it has no hosts, and will say so itself
            requested = int(process.run([distcc, "-j"]).split()[-1])
    return Jobs.fitting(Machine.detect(), requested)


def compile_jobs(recipe: PlannedComponent) -> int:
    return jobs_of(recipe).compile


def launcher_of(recipe: PlannedComponent) -> str:
    chosen = recipe.workspace.launcher
    if chosen in (None, "ccache"):
        return str(toolchain_of(recipe).ccache or shutil.which("ccache") or "")
    return "" if chosen == "none" else str(chosen)


def build_environment(recipe: PlannedComponent) -> dict[str, str]:
    cache = os.environ.get("CCACHE_DIR") or str(recipe.workspace.store.caches / "ccache")
    return {"CCACHE_DIR": cache, "CCACHE_SLOPPINESS": _CCACHE_SLOPPINESS}


def relative_rpath(recipe: PlannedComponent, folder: Path) -> str:
    """How a program in a result's `bin` finds `folder`, whatever the store's path."""
    if not folder.is_relative_to(recipe.workspace.store.root):
        return str(folder)
    return f"$ORIGIN/{os.path.relpath(folder, recipe.result / 'bin')}"


def riscv64_flags(sysroot: PlannedComponent) -> list[str]:
    """What makes clang compile and link for any riscv64 Linux machine."""
    paths = sysroot.tools()
    return [
        *("--no-default-config", "--target=riscv64-linux-gnu", "-march=rv64gc"),
        *(f"--sysroot={paths['sysroot']}", f"--gcc-install-dir={paths['gcc_install_dir']}"),
    ]


def _define(name: str, value: str) -> str:
    """CMake drops quotes that enclose a whole value, which a path with a space needs."""
    return f"-D{name}= {value}" if value.startswith("'") else f"-D{name}={value}"


class CMakeBuild:
    def __init__(self, steps: Steps, source: Path, variant: str = "") -> None:
        self.steps = steps
        self.recipe = steps.recipe
        self.source = source
        self.tools = toolchain_of(self.recipe)
        self.folder = steps.build_folder(source, variant)

    def configure(self, defines: Mapping[str, object], flags: Sequence[str] | None = None) -> None:
        """`flags` replace the toolchain's own, to build for another machine."""
        tools, launcher = self.tools, launcher_of(self.recipe)
        # Only the path is quoted: CMake drops quotes that surround a whole value.
        no_paths = f"-ffile-prefix-map={shlex.quote(str(self.steps.store.root))}=."
        compile_flags = f"{shlex.join(tools.flags if flags is None else flags)} {no_paths}".strip()
        settings: dict[str, object] = {"CMAKE_BUILD_TYPE": "Release"}
        if tools.ninja.is_absolute():
            settings["CMAKE_MAKE_PROGRAM"] = tools.ninja
        for language, compiler in (("C", tools.cc), ("CXX", tools.cxx)):
            settings[f"CMAKE_{language}_COMPILER"] = compiler
            settings[f"CMAKE_{language}_COMPILER_LAUNCHER"] = launcher
            settings[f"CMAKE_{language}_FLAGS"] = compile_flags
        for kind in LINK_KINDS:
            settings[f"CMAKE_{kind}_LINKER_FLAGS"] = shlex.join(tools.link_flags)
        argv = [str(tools.cmake), "-S", str(self.source), "-B", str(self.folder), "-G", "Ninja"]
        argv += [_define(name, str(value)) for name, value in (settings | dict(defines)).items()]

        stamp = self.folder / ".triton-riscv-configured.json"
        if self.steps.dry_run:
            self.steps.run(*argv)
        elif files.read_json(stamp) != argv or not (self.folder / "build.ninja").exists():
            # A dropped setting would live on in the cache; the objects stay.
            stamp.unlink(missing_ok=True)
            (self.folder / "CMakeCache.txt").unlink(missing_ok=True)
            self.steps.run(*argv, env=build_environment(self.recipe))
            files.write_json(stamp, argv)

    def build(self, *targets: str) -> None:
        jobs = f"-j{compile_jobs(self.recipe)}"
        env = build_environment(self.recipe)
        self.steps.run(self.tools.ninja, "-C", self.folder, jobs, *targets, env=env)

    def install(self, prefix: Path) -> None:
        self.steps.run(self.tools.cmake, "--install", self.folder, "--prefix", prefix)
