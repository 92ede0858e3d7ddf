"""Loads a model that computes in float32, while its matrices stay in the mapped checkpoint.

A matrix of 16 bits is widened each time that it is used, and its pages are released afterwards.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self
from unittest import mock

import torch
import transformers
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.nn.utils.parametrize import register_parametrization
from transformers import PreTrainedModel, modeling_utils

from ....torch.mapped import Spill, map_file, release_pages
from .source import Source, load, require_weights

_MAPPED_DTYPES = {"BF16": torch.bfloat16, "F16": torch.float16, "F32": torch.float32}
_NARROW_DTYPES = (torch.bfloat16, torch.float16)
_LENGTH_BYTES = 8  # a safetensors file starts with the length of its header
_safe_open = modeling_utils.safe_open


def load_model(source: Source, spill: Spill) -> PreTrainedModel:
    options = {"dtype": torch.float32, "output_loading_info": True}
    # Dequantising does arithmetic on what it reads, and needs that in float32.
    is_quantized = getattr(source.config, "quantization_config", None) is not None
    with _loading_mapped(_safe_open if is_quantized else _MappedFile, spill):
        if source.gguf:
            model, report = source.gguf.load_model(spill)
        else:
            model, report = load(_model_class(source), source.name, **options)
    what = "encoder-decoder" if source.config.is_encoder_decoder else "causal language model"
    require_weights(source, report["missing_keys"], what)
    model.eval().requires_grad_(False)
    _widen(model, spill)
    return model


def _model_class(source: Source) -> object:
    if source.config.model_type == "whisper":
        return transformers.AutoModelForSpeechSeq2Seq
    if source.config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModelForCausalLM


@contextmanager
def _loading_mapped(open_file: Callable[..., object], spill: Spill) -> Iterator[None]:
    """What transformers copies as it loads, such as the stack of a layer's experts, is spilled."""

    def move(module: nn.Module, name: str, parameter: Tensor) -> None:
        if parameter is not None and not parameter.is_meta:
            spill.move(parameter)

    with (
        mock.patch.object(modeling_utils, "safe_open", open_file),
        register_module_parameter_registration_hook(move),
    ):
        yield


class _MappedFile:
    """Stands in for `safetensors.safe_open`, which gives no way to release its mapping's pages."""

    def __init__(self, path: str, **options: object) -> None:
        self._checked = _safe_open(path, **options | {"backend": "pread"})
        self._mapping = map_file(path)
        self._start = _LENGTH_BYTES + int.from_bytes(self._mapping[:_LENGTH_BYTES], "little")
        self._header = json.loads(self._mapping[_LENGTH_BYTES : self._start])

    def __getattr__(self, name: str) -> object:
        return getattr(self._checked, name)

    def get_slice(self, name: str) -> object:
        entry = self._header[name]
        dtype, shape = _MAPPED_DTYPES.get(entry["dtype"]), torch.Size(entry["shape"])
        offset = self._start + entry["data_offsets"][0]
        if dtype is None or len(shape) < 2 or not shape.numel():
            return self._checked.get_slice(name)
        flat = torch.frombuffer(self._mapping, dtype=dtype, count=shape.numel(), offset=offset)
        return _Unconverted(flat.clone() if offset % dtype.itemsize else flat, shape)


class _Unconverted:
    """transformers reads a slice as `slice[...].to(dtype=...)`. This one keeps its own dtype."""

    def __init__(self, flat: Tensor, shape: torch.Size) -> None:
        self._tensor = flat.view(shape)

    def __getitem__(self, everything: object) -> Self:
        return self

    def to(self, *, device: torch.device, dtype: torch.dtype) -> Tensor:
        return self._tensor if dtype == torch.float32 else self._tensor.to(dtype)


class _Widening(torch.nn.Module):  # type: ignore[misc]
    def forward(self, narrow: Tensor) -> Tensor:
        return narrow.float()


def named_tensors(model: PreTrainedModel) -> dict[str, Tensor]:
    """By their names in the checkpoint, which widening has changed."""
    tensors = [*model.named_parameters(), *model.named_buffers()]
    return {
        re.sub(r"parametrizations\.(\w+)\.original", r"\1", name): each for name, each in tensors
    }


def _widen(model: PreTrainedModel, spill: Spill) -> None:
    modules = list(model.modules())
    for module in modules:
        # An export sees an embedding as tied to the output layer only if both take one tensor.
        if isinstance(module, torch.nn.Embedding):
            spill.move(module.weight, torch.float32)
        for buffer in module.buffers(recurse=False):
            if buffer.dtype in _NARROW_DTYPES:
                spill.move(buffer, torch.float32)
    for module in modules:
        parameters = dict(module.named_parameters(recurse=False))
        for name, parameter in parameters.items():
            if parameter.dtype in _NARROW_DTYPES:
                register_parametrization(module, name, _Widening(), unsafe=True)
        if parameters:
            module.register_forward_hook(lambda *_: release_pages())
