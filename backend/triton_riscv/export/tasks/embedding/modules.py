"""The modules that a sentence-transformers model lists, from its tokens to its embedding."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor, nn

from ....errors import InputError
from ..pretrained.model_code import without_full_masks
from ..pretrained.source import Source, load, require_weights


def _weighted_mean(states: Tensor) -> Tensor:
    weights = torch.arange(1, states.shape[0] + 1, dtype=states.dtype)[:, None]
    return (states * weights).sum(0) / weights.sum()


# In the order in which several are joined. The flags are an older file's way to choose them.
_POOLINGS: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "cls": ("cls_token", lambda states: states[0]),
    "max": ("max_tokens", lambda states: states.amax(0)),
    "mean": ("mean_tokens", lambda states: states.mean(0)),
    "mean_sqrt_len_tokens": (
        "mean_sqrt_len_tokens",
        lambda states: states.sum(0) / torch.ones_like(states[:, 0]).sum().sqrt(),
    ),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", lambda states: states[-1]),
}
_ACTIVATIONS = ("GELU", "Identity", "ReLU", "Sigmoid", "SiLU", "Tanh")


class _Pooling(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, modes: list[str]) -> None:
        super().__init__()
        self.modes = modes

    def forward(self, states: Tensor) -> Tensor:
        return torch.cat([_POOLINGS[mode][1](states) for mode in self.modes])


class _Normalize(torch.nn.Module):  # type: ignore[misc]
    def forward(self, embedding: Tensor) -> Tensor:
        return nn.functional.normalize(embedding, dim=0)


class Embedder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, source: Source, *, has_prompt: bool) -> None:
        """It reads the small files first."""
        super().__init__()
        listed = source.read_json("modules.json")
        try:
            kinds = [each["type"].replace("sentence_transformers.", "", 1) for each in listed]
            names = [kind.rpartition(".")[2] for kind in kinds]
            is_own = all(each["type"] != kind for each, kind in zip(listed, kinds, strict=True))
            if not is_own or names[:2] != ["Transformer", "Pooling"] or listed[0]["path"]:
                raise _unsupported(source, f"the modules {', '.join(kinds)}")
            self.head = nn.Sequential(_pooling(source, listed[1]["path"], has_prompt))
            for name, each in zip(names[2:], listed[2:], strict=True):
                self.head.extend(_later_module(source, name, each["path"]))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"cannot read the modules of {source.name}: {error!r}") from None
        has_decoder = source.config.is_encoder_decoder
        kind = transformers.AutoModelForTextEncoding if has_decoder else transformers.AutoModel
        self.model, report = load(kind, source.name, dtype=torch.float32, output_loading_info=True)
        used = (key for key in report["missing_keys"] if not key.startswith("pooler."))
        require_weights(source, used, "encoder")

    def forward(self, ids: Tensor) -> Tensor:
        caching = {"use_cache": False} if getattr(self.model.config, "use_cache", False) else {}
        with without_full_masks():
            return self.head(self.model(input_ids=ids[None], **caching).last_hidden_state[0])


def _unsupported(source: Source, what: str) -> InputError:
    return InputError(
        f"cannot export {source.name}: it has {what}. `embed` follows a Transformer, a Pooling, "
        "and then any of Dense and Normalize"
    )


def _config_of(source: Source, folder: str) -> Any:
    if (config := source.read_json(f"{folder}/config.json")) is None:
        raise InputError(f"cannot export {source.name}: it lacks {folder}/config.json")
    return config


def _pooling(source: Source, folder: str, has_prompt: bool) -> nn.Module:
    config = _config_of(source, folder)
    flagged = [mode for mode, (flag, _) in _POOLINGS.items() if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if unknown := set(modes) - _POOLINGS.keys():
        raise _unsupported(source, f"the pooling mode {min(unknown)}")
    if has_prompt and not config.get("include_prompt", True):
        raise _unsupported(source, "a default prompt that its pooling leaves out")
    return _Pooling(modes)


def _later_module(source: Source, name: str, folder: str) -> list[nn.Module]:
    if name == "Normalize":
        return [_Normalize()]
    if name != "Dense":
        raise _unsupported(source, f"the module {name}")
    config = _config_of(source, folder)
    activation = config.get("activation_function", "torch.nn.Tanh")
    if not activation.startswith("torch.nn.") or activation.rpartition(".")[2] not in _ACTIVATIONS:
        raise _unsupported(source, f"the activation {activation}")
    if config.get("use_residual"):
        raise _unsupported(source, "a Dense with a residual")
    linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
    try:
        if path := source.find_file(f"{folder}/model.safetensors"):
            weights = load_file(path)
        else:
            weights = torch.load(source.find_file(f"{folder}/pytorch_model.bin"), weights_only=True)
        nn.ModuleDict({"linear": linear}).load_state_dict(weights)
    except Exception as error:  # each reader of a file has errors of its own
        raise InputError(f"cannot load {folder} of {source.name}: {error}") from None
    return [linear, getattr(nn, activation.rpartition(".")[2])()]
