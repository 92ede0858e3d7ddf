"""Runs clang-tidy on the C of exports and the C++ that older-cpp.txt does not excuse, or on the C++
files named.

It needs the Python of an up-to-date toolchain, which has the compile commands.
"""

import argparse
import hashlib
import itertools
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from triton_riscv.export.c_libraries import HEADER_FOLDERS, include_flags
from triton_riscv.tools import installed_tools

ROOT = Path(__file__).resolve().parents[1]
OLDER = ROOT / ".ci/older-cpp.txt"
CLANG_TIDY = ROOT / ".nox/lint/bin/clang-tidy"
COMMANDS = Path(sys.prefix, "share/triton-riscv")
CACHE = ROOT / ".nox/tidy"
RUNTIME = ROOT / "backend/runtime"
C_FOLDERS = ("libraries", "model", "text", "llm", "embedding", "image", "speech", "programs")


def newer_files() -> list[Path]:
    lines = map(str.strip, OLDER.read_text("utf-8-sig").splitlines())
    older = {ROOT / line for line in lines if line and not line.startswith("#")}
    folders = (ROOT / "native" / name for name in ("include", "lib", "tools"))
    files = {path for top in folders for path in top.rglob("*") if path.suffix in (".cpp", ".h")}
    if gone := sorted(str(path.relative_to(ROOT)) for path in older - files):
        sys.exit(f"error: {OLDER} lists what is gone; move or remove: {' '.join(gone)}")
    return sorted(files - older)


def units(files: list[Path]) -> list[Path]:
    """What to parse. A header is checked through a source that includes it, or else by itself."""
    sources = [path for path in files if path.suffix == ".cpp"]
    included = [
        name for path in sources for name in re.findall(r'#include "(.*)"', path.read_text("utf-8"))
    ]
    return [path for path in files if not any(path.match(name) for name in included)]


def batches(sources: list[Path]) -> list[list[Path]]:
    """A folder's sources are parsed as one, since a run's time goes on MLIR's headers."""
    return [list(group) for _, group in itertools.groupby(sources, lambda path: path.parent)]


def host_target() -> str:
    """The compiler's own default, by which it finds its C++ library."""
    cc = installed_tools().entries["host_cc"][0]
    return f"--target={subprocess.check_output([cc, '-dumpmachine'], text=True).strip()}"


def precompile() -> list[str]:
    """Flags with which MLIR's headers are parsed once: clang-tidy can write a module, if no PCH."""
    header, module_map = ROOT / "native/lib/Precompiled.h", CACHE / "module.modulemap"
    # Each build has its own copy of the generated headers, so clang would not see them change.
    definitions = b"".join(path.read_bytes() for path in sorted(ROOT.glob("native/**/Ops.td")))
    text = f"// {hashlib.sha256(definitions).hexdigest()}\n"
    text += f'module Upstream {{ header "{os.path.relpath(header, CACHE)}" export * }}\n'
    if not module_map.exists() or module_map.read_text() != text:
        shutil.rmtree(CACHE, ignore_errors=True)
        CACHE.mkdir(parents=True)
        module_map.write_text(text)
    return [
        *("-fmodules", "-fno-implicit-module-maps", f"-fmodule-map-file={module_map}"),
        f"-fmodules-cache-path={CACHE / 'modules'}",
    ]


def c_passes() -> bool:
    """Bootstrap only copies these files, so this is also where their warnings show."""
    if not all(map(installed_tools().entries.get, HEADER_FOLDERS)):
        print("The C of exports is left out; it needs `nox -s bootstrap -- --with transformers`")
        return "CI" not in os.environ
    sources = [file for folder in C_FOLDERS for file in sorted((RUNTIME / folder).rglob("*.c"))]
    flags = [*installed_tools().entries["host_cc"][1:], host_target(), "-Qunused-arguments"]
    flags += ["-Wall", "-Wextra", "-Wno-unused-parameter", "-D_GNU_SOURCE", *include_flags()]
    command = [str(CLANG_TIDY), "--quiet", f"--config-file={ROOT}/.clang-tidy"]
    command += ["--checks=-misc-unused-parameters"]  # a callback must name all of its parameters
    command += [f"--header-filter={re.escape(str(RUNTIME))}/({'|'.join(C_FOLDERS)})/"]
    command += [*map(str, sources), "--", *flags, f"-I{RUNTIME}", f"-I{RUNTIME / 'include'}"]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout + f"clang-tidy checked {len(sources)} C files", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    files = [path.resolve() for path in arguments.files] or newer_files()
    if absent := [str(path) for path in files if not path.is_file()]:
        parser.error(f"no such file: {' '.join(absent)}")
    command = [str(CLANG_TIDY), "--quiet", f"-p={COMMANDS}", f"--config-file={ROOT}/.clang-tidy"]
    command += [f"--header-filter={'|'.join(re.escape(str(path)) + '$' for path in files)}"]
    command += [f"--extra-arg={flag}" for flag in (host_target(), *precompile())]

    def passes(unit: Path) -> bool:
        done = subprocess.run([*command, unit], capture_output=True, text=True)
        if done.returncode:
            print(done.stdout + done.stderr, end="", flush=True)
        return done.returncode == 0

    def pass_together(batch: list[Path]) -> bool:
        others = [f"--extra-arg={word}" for unit in batch[1:] for word in ("-include", unit)]
        together = [*command, "--checks=-bugprone-suspicious-include", *others, str(batch[0])]
        return len(batch) > 1 and subprocess.run(together, capture_output=True).returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # A batch also fails if two of its files use one private name, so it only ever acquits.
        groups = batches(units(files))
        results = zip(groups, pool.map(pass_together, groups), strict=True)
        doubtful = [unit for batch, passed in results if not passed for unit in batch]
        failures = list(pool.map(passes, doubtful)).count(False)
    print(f"clang-tidy checked {len(files)} files; {failures} of its runs found faults")
    return 0 if (arguments.files or c_passes()) and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
