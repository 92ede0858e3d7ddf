"""Reads a model's small files, so that what they rule out is refused before a weight is fetched."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import transformers
from transformers import PreTrainedConfig, PreTrainedTokenizerBase
from transformers.utils import cached_file

from ....errors import InputError, SettingError
from .model_path import is_gguf

if TYPE_CHECKING:
    from .gguf_file import GgufFile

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
        most = getattr(self.config, "max_target_positions", most)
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

    def find_file(self, name: str, *, offline: bool = False) -> Path | None:
        """With `offline`, a file that cannot be asked for counts as absent."""
        path = cached_file(
            self.name,
            name,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=not offline,
        )
        return Path(path) if path else None

    def read_json(self, name: str) -> Any:
        """None if the model has no such file."""
        try:
            path = self.find_file(name)
            return path and json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"cannot read {name} of {self.name}: {error}") from None


def open_source(name: str) -> Source:
    if not is_gguf(name):
        return Source(name, load(transformers.AutoConfig, name))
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


def require_weights(source: Source, missing: Iterable[str], what: str) -> None:
    """transformers would make them up at random."""
    if first := min(missing, default=None):
        raise InputError(f"{source.name} is not a whole {what}: it lacks {first}")
