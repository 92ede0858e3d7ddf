"""Refuses what is no Hugging Face model or GGUF file by its path, before torch is imported."""

from pathlib import Path

from ....errors import InputError

_PYTORCH_SUFFIXES = (".safetensors", ".bin")
ANY_MODULE = "triton_riscv.export_model takes any PyTorch module"


def is_gguf(source: str) -> bool:
    """By its content too, as Ollama's files have no suffix."""
    path = Path(source)
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"GGUF" or path.suffix.lower() == ".gguf"


def check_format(source: str) -> None:
    if is_gguf(source):
        return
    path = Path(source)
    files = {file.suffix.lower(): file for file in (path.iterdir() if path.is_dir() else [path])}
    if files.keys().isdisjoint(_PYTORCH_SUFFIXES):
        if ".gguf" in files and path.is_dir():
            raise InputError(f"{source} is a folder; give one GGUF file, such as {files['.gguf']}")
        if ".gguf" in files:
            raise InputError(f"there is no file {source}")
        if ".onnx" in files:
            raise InputError(
                f"cannot export {source}: it is in the ONNX format, and an export needs the "
                "model's PyTorch code and weights. Give the name or the folder of the Hugging Face "
                f"model that it was made from; {ANY_MODULE}"
            )
    if not path.is_dir() and (path.exists() or source.startswith((".", "/", "~"))):
        raise InputError(f"{source} is not a folder; give the one that holds config.json")
