"""A Llama-style model with no tokeniser, which llama.cpp's converter refuses, as its F16 file."""

import importlib
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ..problem import Array


def _pair_up(weight: Array, heads: int) -> Array:
    """Hugging Face rotates a head's two halves against each other, and ggml its neighbours."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def write_model(model: Any, path: Path, package: Path) -> None:
    """`package` is the folder of Debian's python3-gguf."""
    with patch("sys.path", [*sys.path, str(package / "usr/lib/python3/dist-packages")]):
        gguf = importlib.import_module("gguf")
    config, file = model.config, gguf.GGUFWriter(path, "llama")
    file.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    file.add_tokenizer_model("none")
    file.add_vocab_size(config.vocab_size)
    file.add_context_length(config.max_position_embeddings)
    file.add_block_count(config.num_hidden_layers)
    file.add_embedding_length(config.hidden_size)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    rotated = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for ours, parameter in model.named_parameters():  # a tied weight comes once
        weight = parameter.detach().numpy()
        if heads := rotated.get(ours.split(".")[-2]):
            weight = _pair_up(weight, heads)
        stored = weight.astype("float16") if weight.ndim == 2 else weight
        file.add_tensor(names.get_name(ours, try_suffixes=[".weight"]), stored)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
