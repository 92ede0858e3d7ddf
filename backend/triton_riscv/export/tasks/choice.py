"""Chooses a pretrained model's task from its small files, or says why it has none."""

from typing import Literal

from transformers.models.auto import modeling_auto

from ...errors import InputError
from .pretrained.model_path import ANY_MODULE
from .pretrained.source import Source

Program = Literal["generate", "embed", "transcribe", "classify"]
_LAYER_TYPES = {"full_attention", "sliding_attention", "chunked_attention"}


def program_for(source: Source) -> Program:
    config, kind = source.config, source.config.model_type
    if source.gguf:
        return "generate"
    if source.find_file("modules.json", offline=True):
        return "embed"
    if kind == "whisper":
        return "transcribe"
    if _classifies_images(source):
        return "classify"
    if what := _other_kind(source):
        raise InputError(
            f"cannot export {source.name}: {kind} is {what}. This command has programs for causal "
            "language models, encoder-decoders for text, sentence-transformers models, Whisper "
            f"and image classifiers. {ANY_MODULE}"
        )
    layer_types = getattr(config.get_text_config(), "layer_types", None) or ()
    if others := set(layer_types) - _LAYER_TYPES:
        raise InputError(
            f"cannot export {source.name}: {kind} has layers of the type {min(others)}, and an "
            "export has only attention to a KV cache"
        )
    return "generate"


def _classifies_images(source: Source) -> bool:
    classes = modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES
    own = classes.get(source.config.model_type, ())
    names = {own} if isinstance(own, str) else set(own)
    is_timm = source.config.model_type == "timm_wrapper"  # its preprocessing is timm's own code
    return not is_timm and not names.isdisjoint(source.config.architectures or ())


def _other_kind(source: Source) -> str | None:
    config, kind = source.config, source.config.model_type
    for name in config.architectures or ():
        if name.endswith(("Classification", "QuestionAnswering")) and kind != "timm_wrapper":
            return f"here a {name}"
    if config.is_encoder_decoder:
        is_for_text = kind in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
        return None if is_for_text else "an encoder-decoder, but not for text"
    # An encoder such as BERT has a causal class too, which is causal only with `is_decoder`.
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not is_decoder:
        return "an encoder, and no modules.json says how to pool its results"
    if kind not in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return "another kind of model"
    return None
