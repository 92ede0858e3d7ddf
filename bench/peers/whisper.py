"""whisper.cpp on a Hugging Face model in Q8_0. Debian has its library, but not its converter."""

import re
import struct
import tempfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..counting import Run, count_program
from ..machine import modelled_core
from ..problem import Array
from .llama import Llama
from .roots import SOURCES, Root, install

_MAGIC, _MOSTLY_Q8_0 = 0x67676D6C, 2007  # the second has the version of its quantisation too
_F32, _F16, _Q8_0 = 0, 1, 8
_NAMES = {
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
}


def transcribe(model: str, samples: Array, threads: int, llama: Llama) -> Run:
    """From its start to its text, with the kernels of that build of llama.cpp."""
    root = Root(install("whisper-cpp")["whisper-cpp"])
    inputs = root.folder.name, (SOURCES / "whisper.c").read_bytes(), model, samples.tobytes()
    return llama.kept(lambda: _count(root, model, samples, threads, llama), inputs, threads)


def _count(root: Root, model: str, samples: Array, threads: int, llama: Llama) -> Run:
    with tempfile.TemporaryDirectory(prefix="triton-riscv-") as scratch:
        program, weights, audio = (Path(scratch, name) for name in ("whisper", "model", "audio"))
        root.build("whisper.c", program, "-lwhisper", "-lggml")
        samples.astype(np.float32).tofile(audio)
        with weights.open("wb") as file:
            _write_model(model, file)
        command = [*llama.with_kernels(root.command(program)), weights, threads, audio]
        return count_program(command, modelled_core())


def _integers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def _write_model(name: str, file: BinaryIO) -> None:
    import transformers

    model = transformers.WhisperModel.from_pretrained(name, dtype="float32")
    config, tokenizer = model.config, transformers.AutoTokenizer.from_pretrained(name)
    encoder = config.max_source_positions, config.d_model, config.encoder_attention_heads
    decoder = config.max_target_positions, config.d_model, config.decoder_attention_heads
    file.write(_integers(_MAGIC, config.vocab_size, *encoder, config.encoder_layers))
    file.write(_integers(*decoder, config.decoder_layers, config.num_mel_bins, _MOSTLY_Q8_0))
    filters = transformers.AutoFeatureExtractor.from_pretrained(name).mel_filters.T
    file.write(_integers(*filters.shape) + filters.astype("<f4").tobytes())
    file.write(_integers(config.eos_token_id))
    for token in range(config.eos_token_id):  # good for English, whose tokens are whole characters
        text = tokenizer.backend_tokenizer.decode([token]).encode()
        file.write(_integers(len(text)) + text)
    known = re.compile(rf"\b({'|'.join(map(re.escape, _NAMES))})\b")
    for path, tensor in model.state_dict().items():
        _write_tensor(known.sub(lambda found: _NAMES[found[0]], path), tensor.numpy(), file)


def _write_tensor(name: str, array: Any, file: BinaryIO) -> None:
    import gguf

    kind, data = _F32, array
    if "conv" in name and array.ndim == 1:
        array = array[:, None]
    elif "conv" in name:
        kind, data = _F16, array.astype("<f2")
    elif array.ndim == 2 and "positional" not in name:
        kind, data = _Q8_0, gguf.quantize(array, gguf.GGMLQuantizationType.Q8_0)
    file.write(_integers(array.ndim, len(name), kind, *reversed(array.shape)))
    file.write(name.encode() + data.tobytes())
