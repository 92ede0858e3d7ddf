"""Refuses what is no Hugging Face model by its path alone, before torch is imported."""

from pathlib import Path

from ....errors import InputError

_PYTORCH_SUFFIXES = (".safetensors", ".bin")
_OTHER_FORMATS = {".onnx": "ONNX", ".gguf": "GGUF"}
ANY_MODULE = "triton_riscv.export_model takes any PyTorch module"


def check_format(source: str) -> None:
    path = Path(source)
    suffixes = {file.suffix.lower() for file in (path.iterdir() if path.is_dir() else [path])}
    formats = [name for suffix, name in _OTHER_FORMATS.items() if suffix in suffixes]
    if formats and suffixes.isdisjoint(_PYTORCH_SUFFIXES):
        raise InputError(
            f"cannot export {source}: it is in the {formats[0]} format, and an export needs the "
            "model's PyTorch code and weights. Give the name or the folder of the Hugging Face "
            f"model that it was made from; {ANY_MODULE}"
        )
    if not path.is_dir() and (path.exists() or source.startswith((".", "/", "~"))):
        raise InputError(f"{source} is not a folder; give the one that holds config.json")
