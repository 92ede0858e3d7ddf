"""Tiny random models of public architectures, from transformers' own code."""

import pytest
import torch

from support.models import matches_eager

pytestmark = [pytest.mark.kernel, pytest.mark.slow]

SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1}
SIZES |= {"num_attention_heads": 4}
TEXT = SIZES | {"vocab_size": 99, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
DECODER = TEXT | {"num_key_value_heads": 2, "head_dim": 8, "use_cache": False}
IMAGE = SIZES | {"image_size": 32, "patch_size": 8}


def text():
    mask = torch.arange(9) < torch.tensor([[9], [6]])
    return {"input_ids": torch.randint(3, 99, (2, 9)), "attention_mask": mask.long()}


def translation():
    return text() | {"decoder_input_ids": torch.randint(3, 99, (2, 5))}


def image():
    return {"pixel_values": torch.randn(2, 3, 32, 32)}


def sound():
    return {"input_values": torch.randn(2, 200)}


ARCHITECTURES = {
    "llama": (text, DECODER),
    "gpt2": (text, TEXT | {"use_cache": False}),
    "gemma2": (text, DECODER | {"sliding_window": 4}),
    "qwen3_moe": (
        text,
        DECODER | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    ),
    "mamba": (text, TEXT | {"state_size": 4, "use_cache": False}),
    "bert": (text, TEXT),
    "mpnet": (text, TEXT),
    "t5": (
        translation,
        TEXT | {"d_kv": 8, "d_ff": 48, "num_decoder_layers": 1, "use_cache": False},
    ),
    "dinov2": (image, IMAGE | {"image_size": 48}),
    "swin": (
        image,
        {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2], "window_size": 4},
    ),
    "convnext": (image, {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]}),
    "resnet": (image, {"embedding_size": 8, "hidden_sizes": [64, 64], "depths": [1, 1]}),
    "mobilenet_v2": (image, {"depth_multiplier": 0.1, "initializer_range": 0.3}),
    "wav2vec2": (
        sound,
        SIZES
        | {"conv_dim": [16, 16], "conv_stride": [5, 2], "conv_kernel": [10, 3]}
        | {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2},
    ),
}


def tiny(kind):
    from transformers import AutoConfig, AutoModel

    return AutoModel.from_config(AutoConfig.for_model(kind, **ARCHITECTURES[kind][1])).eval()


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_inference(kind):
    matches_eager(tiny(kind), **ARCHITECTURES[kind][0]())


@pytest.mark.parametrize("kind", ["llama", "bert", "convnext"])
def test_gradients(kind):
    matches_eager(tiny(kind), backward=True, tol=1e-3, **ARCHITECTURES[kind][0]())


def test_generating_with_a_growing_cache():
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(
        "llama", **DECODER | {"use_cache": True, "initializer_range": 0.3}
    )
    model, prompt = AutoModelForCausalLM.from_config(config).eval(), torch.randint(3, 99, (1, 5))
    expected = model.generate(prompt, min_new_tokens=6, max_new_tokens=6)
    model.forward = torch.compile(model.forward, backend="triton_riscv", options={"strict": True})
    assert torch.equal(model.generate(prompt, min_new_tokens=6, max_new_tokens=6), expected)
