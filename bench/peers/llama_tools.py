"""llama.cpp's own programs, on this computer: its converter, its quantiser and its lookup."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..results import BenchError
from .roots import Root, install, install_packages

_CONVERTER = "usr/share/doc/llama.cpp-tools/scripts/convert_hf_to_gguf.py"


def _root() -> Root:
    return Root(install("llama-cpp")["llama-cpp-host"], "x86_64")


def _run(*words: object, **environment: str) -> str:
    """Returns both its outputs, as its programs log to either."""
    command, env = list(map(str, words)), os.environ | environment
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        raise BenchError(f"llama.cpp failed:\n{output[-2000:]}")
    return output


def run_program(name: str, *arguments: object) -> str:
    root = _root()
    command = root.command(root.folder / "usr/bin" / name, root.libraries / "llama")
    backend = root.libraries / "ggml/backends0/libggml-cpu-haswell.so"
    return _run(*command, *arguments, GGML_BACKEND_PATH=str(backend))


def convert(model: str, output: Path) -> None:
    """From a folder, or a name on Hugging Face, to F16."""
    if Path(model).is_dir():
        _convert_folder(model, output)
        return
    from huggingface_hub import snapshot_download
    from transformers import AutoModelForCausalLM

    small_files = Path(snapshot_download(model, allow_patterns=["*.json", "*.txt", "*.jinja"]))
    with tempfile.TemporaryDirectory(prefix="triton-riscv-") as folder:
        # Saved anew, as the converter refuses the masks in GPT-2's own file.
        AutoModelForCausalLM.from_pretrained(model).save_pretrained(folder)
        for file in small_files.iterdir():
            if file.is_file() and not file.name.startswith("model"):
                shutil.copyfile(file, Path(folder, file.name))
        _convert_folder(folder, output)


def _convert_folder(folder: str, output: Path) -> None:
    packages = (
        _root().folder / "usr/share/llama.cpp/llama.cpp-tools",
        install("llama-cpp")["gguf"] / "usr/lib/python3/dist-packages",
        install_packages("llama-cpp", "sentencepiece"),
    )
    script = sys.executable, "-B", _root().folder / _CONVERTER
    path = os.pathsep.join(map(str, packages))
    _run(*script, folder, "--outtype=f16", f"--outfile={output}", PYTHONPATH=path)


def quantise(source: Path, output: Path, kind: str) -> None:
    run_program("llama-quantize", source, output, kind)
