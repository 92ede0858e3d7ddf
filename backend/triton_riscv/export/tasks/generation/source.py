"""Reads a model's small files. What they rule out is refused before any weight is fetched."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import transformers
from transformers import PreTrainedConfig, PreTrainedTokenizerBase
from transformers.models.auto import modeling_auto

from ....errors import InputError, SettingError
from .generation_config import settings_of
from .model_path import ANY_MODULE, is_gguf

if TYPE_CHECKING:
    from .gguf_file import GgufFile

_LAYER_TYPES = {"full_attention", "sliding_attention", "chunked_attention"}
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.json", "tokenizer.model")


@dataclass(frozen=True)
class Source:
    name: str
    """On Hugging Face, or a path."""
    config: PreTrainedConfig
    gguf: "GgufFile | None" = None

    @property
    def positions(self) -> int | None:
        most: int | None = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        return most if most and most > 0 else None

    @property
    def default_weights(self) -> str:
        return self.gguf.default_weights if self.gguf else "f32"

    def load_tokenizer(self) -> PreTrainedTokenizerBase | None:
        if self.gguf:
            return self.gguf.load_tokenizer()
        path = Path(self.name)
        if path.is_dir() and not any((path / file).exists() for file in _TOKENIZER_FILES):
            return None
        return load(transformers.AutoTokenizer, self.name)


def open_source(name: str) -> Source:
    if not is_gguf(name):
        return Source(name, _load_config(name))
    try:
        from .gguf_file import GgufFile
    except ImportError as error:
        raise SettingError(
            f"reading {name} needs the package gguf, and transformers as pinned ({error}); run "
            "`triton-riscv bootstrap --with transformers`, or `pip install -U gguf transformers`"
        ) from None
    file = GgufFile(name)
    return Source(name, file.config, file)


def load(kind: Any, source: str, **options: Any) -> Any:
    """Code that comes with a model is never run."""
    try:
        return kind.from_pretrained(source, trust_remote_code=False, **options)
    except Exception as error:  # each reader of a file has errors of its own
        raise InputError(f"cannot load {source}: {error}") from None


def _load_config(source: str) -> PreTrainedConfig:
    """That of a causal language model, whose generation_config.json `generate` can follow."""
    config = load(transformers.AutoConfig, source)
    if what := _other_kind(config):
        raise InputError(
            f"cannot export {source}: {config.model_type} is {what}, and this command exports only "
            f"causal language models. {ANY_MODULE}"
        )
    layer_types = getattr(config.get_text_config(), "layer_types", None) or ()
    if others := set(layer_types) - _LAYER_TYPES:
        raise InputError(
            f"cannot export {source}: {config.model_type} has layers of the type {min(others)}, "
            "and an export has only attention to a KV cache"
        )
    _check_generation_config(source)
    return config


def _other_kind(config: PreTrainedConfig) -> str | None:
    kind = config.model_type
    if config.is_encoder_decoder:
        is_speech = kind in modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES
        return "an encoder-decoder model" + (" for speech" if is_speech else "")
    # An encoder such as BERT has a causal class too, which is causal only with `is_decoder`.
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not is_decoder:
        return "an encoder"
    if kind not in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return "another kind of model"
    return None


def _check_generation_config(source: str) -> None:
    try:
        generation_config = transformers.GenerationConfig.from_pretrained(source)
    except OSError as error:
        # transformers would take a file that it cannot parse for one that is absent.
        if isinstance(cause := error.__context__, json.JSONDecodeError | UnicodeDecodeError):
            raise InputError(f"cannot read generation_config.json of {source}: {cause}") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read generation_config.json of {source}: {error}") from None
    else:
        settings_of(generation_config)
