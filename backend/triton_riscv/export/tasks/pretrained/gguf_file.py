"""Reads a GGUF file as a model of transformers.

transformers knows the names and the order of its weights, but passes over what it does not know,
and would hold all weights in memory. So the tensors are read here, and the rest is checked.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
import transformers
from tokenizers import pre_tokenizers
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers import modeling_gguf_pytorch_utils as conversion
from transformers.integrations.gguf.gguf_tokenizer_mapping import GGUF_PRE_TOKENIZER_SPLITS

from ....errors import InputError
from ....torch.mapped import Spill

_ARCHITECTURES = ("llama", "qwen2", "qwen3", "gpt2")
_UNREAD_SETTINGS = ("rope.scaling.factor", "rope.scale_linear", "expert_count")
_ROTARY_DIVISORS = "rope_freqs.weight"
_PLAIN_SPLITS = (None, "default", "gpt-2")
_SPLITS_WITH_DIGITS = ("smollm", "starcoder", "refact")
_Type = gguf.GGMLQuantizationType
_FLOAT_FORMATS = {_Type.F32: "f32", _Type.F16: "f16", _Type.BF16: "f16"}


class GgufFile:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self._reader = gguf.GGUFReader(path)
        except Exception as error:  # NumPy's, where a length in the file is wrong
            raise InputError(
                f"{path} is no GGUF file, or is damaged or cut short: {error}"
            ) from None
        self._architecture = self._value("general.architecture")
        if self._architecture not in _ARCHITECTURES:
            known = ", ".join(_ARCHITECTURES)
            raise self._refusal(f"its architecture is {self._architecture}, not one of {known}")
        if self._value("split.count", 1) > 1:
            raise InputError(f"{path} is one part of a model; join them with llama-gguf-split")
        for name in _UNREAD_SETTINGS:
            if self._value(f"{self._architecture}.{name}") not in (None, 0, 1):
                raise self._refusal(f"it sets {name}")
        self.config = self._load(transformers.AutoConfig)
        if width := self._value(f"{self._architecture}.attention.key_length"):
            self.config.head_dim = width
        if positions := self._value("gpt2.context_length"):  # transformers keeps its default
            self.config.n_positions = positions

    @property
    def default_weights(self) -> str:
        """Rounding a second time to four bits would add as much error again."""
        types = {each.tensor_type for each in self._reader.tensors if len(each.shape) > 1}
        if not types <= _FLOAT_FORMATS.keys():
            return "int8"
        return "f32" if types <= {_Type.F32} else "f16"

    def keeps_blocks(self, bits: int) -> bool:
        """Whether an export of so many bits keeps them. One of four rounds a Q8_0 file anew."""
        types = {each.tensor_type for each in self._reader.tensors}
        return (_Type.Q4_0 in types and bits <= 8) or (_Type.Q8_0 in types and bits == 8)

    def load_tokenizer(self) -> PreTrainedTokenizerBase | None:
        if self._value("tokenizer.ggml.model", "none") in ("none", "no_vocab"):
            return None
        split = self._value("tokenizer.ggml.pre")
        if split not in (*_PLAIN_SPLITS, *_SPLITS_WITH_DIGITS, *GGUF_PRE_TOKENIZER_SPLITS):
            raise self._refusal(
                f"its tokeniser splits text as {json.dumps(split)}, which is unknown"
            )
        tokenizer = self._load(transformers.AutoTokenizer)
        if split in _SPLITS_WITH_DIGITS:
            steps = [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
            tokenizer.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
        return tokenizer

    def load_model(self, spill: Spill) -> tuple[PreTrainedModel, dict[str, Any]]:
        """Also returns transformers' report of what is missing."""
        kind = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(self.config)]
        with torch.device("meta"):
            weights = self._weights(kind(self.config), spill)
        options = {"dtype": torch.float32, "output_loading_info": True}
        model, report = kind.from_pretrained(
            None, config=self.config, state_dict=weights, **options
        )
        for tensor in self._reader.tensors:
            if tensor.name == _ROTARY_DIVISORS:  # Llama 3's scaling
                model.model.rotary_emb.inv_freq /= torch.tensor(tensor.data)
        ends = (self._value(f"tokenizer.ggml.{end}_token_id") for end in ("eos", "eot", "eom"))
        model.generation_config.eos_token_id = sorted(set(ends) - {None}) or None
        return model, report

    def _weights(self, empty: PreTrainedModel, spill: Spill) -> dict[str, torch.Tensor]:
        kind = conversion.TENSOR_PROCESSORS.get(self._architecture, conversion.TensorProcessor)
        processor = kind(config=self.config.to_dict())
        names, weights = conversion.get_gguf_hf_weights_map(empty, processor), {}
        for tensor in self._reader.tensors:
            if tensor.name == _ROTARY_DIVISORS:
                continue
            if tensor.name not in names:
                raise self._refusal(f"it has the tensor {tensor.name}, which would go unused")
            try:
                floats = gguf.dequantize(tensor.data, tensor.tensor_type)
            except NotImplementedError:
                raise self._refusal(f"it has the type {tensor.tensor_type.name}") from None
            if tensor.name != "output.weight":
                floats = processor.process(weights=floats, name=tensor.name).weights
            weights[names[tensor.name]] = torch.from_numpy(np.array(floats, order="C"))
            spill.move(weights[names[tensor.name]])
        return weights

    def _value(self, key: str, default: object = None) -> Any:
        field = self._reader.get_field(key)
        return default if field is None else field.contents()

    def _load(self, kind: Any) -> PreTrainedConfig | PreTrainedTokenizerBase:
        """From a folder of its own, as another model's small files may lie beside it."""
        with tempfile.TemporaryDirectory(prefix="triton-riscv-") as folder:
            Path(folder, "model.gguf").symlink_to(Path(self._path).resolve())
            try:
                return kind.from_pretrained(folder, gguf_file="model.gguf")
            except Exception as error:  # each reader has errors of its own
                raise InputError(f"cannot load {self._path}: {error}") from None

    def _refusal(self, why: str) -> InputError:
        return InputError(
            f"cannot export {self._path}: {why}. Give the Hugging Face model that it was made from"
        )
