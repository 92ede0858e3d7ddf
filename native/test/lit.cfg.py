"""Run as `lit native/test --param bin=FOLDER --param llvm=PREFIX`; both default to PATH.

`bin` holds our two tools, installed or in a build folder. `--param output=FOLDER` keeps the
tests' temporary files.
"""

import atexit
import os
import platform
import shutil
import tempfile
from pathlib import Path

import lit.formats

config, lit_config = globals()["config"], globals()["lit_config"]
params = lit_config.params

config.name = "triton-riscv"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ttir", ".test"]
config.excludes = ["Inputs"]
# An LLVM built from source has only the host's back end and RISC-V's.
config.available_features.add(f"{platform.machine()}-host")
config.test_source_root = str(Path(__file__).parent)
if "output" in params:
    config.test_exec_root = str(Path(params["output"]).resolve())
else:
    config.test_exec_root = tempfile.mkdtemp(prefix="triton-riscv-lit-")
    atexit.register(shutil.rmtree, config.test_exec_root)

folders = [Path(params["bin"])] if "bin" in params else []
if "llvm" in params:
    folders += [Path(params["llvm"], "bin"), Path(params["llvm"], "libexec", "llvm")]
path = os.pathsep.join([*(str(folder.resolve()) for folder in folders), os.environ["PATH"]])
config.environment["PATH"] = path
for tool in ("triton-riscv-opt", "triton-riscv-compile", "FileCheck"):
    if not shutil.which(tool, path=path):
        lit_config.fatal(f"cannot find {tool}; pass --param bin=FOLDER and --param llvm=PREFIX")

# lit's own time limit needs psutil, which has no wheel for riscv64.
for tool in ("triton-riscv-opt", "triton-riscv-compile"):
    config.substitutions.append((rf"(?<![\w/-]){tool}(?![\w-])", f"timeout 300 {tool}"))
