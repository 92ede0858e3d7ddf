"""`triton-riscv export`, on tiny random models of real architectures."""

import importlib.util
import itertools
import time
from pathlib import Path

import pytest
import torch

from support.exports import PROSE, ids_in, listed, run, small_tokenizer
from support.language_models import (
    EXPERTS,
    GROUPED,
    LLAMA4,
    check_greedy,
    greedy,
    score_error,
    tiny,
)
from support.programs import need_component
from triton_riscv.commands import export

LATENT = {"intermediate_size": 96, "kv_lora_rank": 16, "q_lora_rank": 32}
LATENT |= {"qk_rope_head_dim": 8, "qk_nope_head_dim": 16, "v_head_dim": 16}


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def test_a_llama_answers_as_eager_torch_does(capsys):
    model, tokenizer = (
        tiny("llama", torch.bfloat16, **GROUPED, tie_word_embeddings=True),
        small_tokenizer(),
    )
    model.generation_config.repetition_penalty = 1.3
    model.generation_config.save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")
    assert export.main(["tiny", "-o", "out"]) == 0
    assert "compiling kernels" in capsys.readouterr().err
    program = Path("out/generate").absolute()
    check_greedy(model, program)
    assert score_error(model, program, tokenizer.encode(PROSE)[:40]) < 1e-4
    chat = [{"role": "user", "content": "Grüße 🙂"}]
    ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    expected = tokenizer.decode(greedy(model, ids, 9), skip_special_tokens=True)
    flags = ["--chat", "--tokens", 9, "--ignore-eos", "--threads", 2]
    assert run(program, "--prompt", "Grüße 🙂", *flags) == expected + "\n"


def test_a_gpt2_with_small_weights_huge_keys_and_no_tokeniser():
    model = tiny("gpt2", num_hidden_layers=1)
    # The same function, with keys and values far beyond float16 and queries far below it.
    attention = model.transformer.h[0].attn
    attention.c_attn.weight.data *= torch.tensor([2**-20, 2**20, 2**20]).repeat_interleave(64)
    attention.c_proj.weight.data /= 2**20
    model.save_pretrained("tiny")
    assert export.main(["tiny", "-o", "out", "--weights", "int8", "--host"]) == 0
    ids = torch.randint(430, (60,)).tolist()
    assert 1e-4 < score_error(model, "out/generate", ids) < 0.05
    assert ids_in(run("out/generate", "--ids", listed(ids), "--tokens", 1)) == greedy(model, ids, 1)
    tables = 4 * model.transformer.wpe.weight.numel()
    assert Path("out/weights.bin").stat().st_size < tables + 1.3 * model.num_parameters()
    assert "it came with no tokeniser" in run("out/generate", "--prompt", "a", status=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),  # so its layers differ
        ("qwen3", GROUPED),
        ("mistral", GROUPED | {"sliding_window": 20}),
        ("gpt_neox", {"intermediate_size": 96}),
        ("gemma3_text", GROUPED | {"sliding_window": 20}),
        ("phi3", GROUPED),
        ("mixtral", GROUPED | {"num_local_experts": 4}),
        ("afmoe", GROUPED | EXPERTS | {"num_experts": 4, "sliding_window": 20}),
        ("llama4_text", LLAMA4),
        ("deepseek_v2", EXPERTS | LATENT | {"n_routed_experts": 4, "first_k_dense_replace": 1}),
    ],
)
def test_other_architectures(kind, changes):
    model = tiny(kind, torch.bfloat16, **changes)
    assert export.main(["tiny", "-o", "out"]) == 0
    check_greedy(model, Path("out/generate").absolute(), (1, 7, 140))


@pytest.mark.parametrize(
    ("kind", "changes", "flags", "message"),
    [
        ("gpt2", {}, ["--context", "201"], "--context is 201, but tiny has only 200 positions"),
        ("gemma2", GROUPED, [], "cannot export Gemma2Attention: it has softcap"),
        ("doge", GROUPED, [], "cannot export DogeAttention: it has a mask of its own"),
        ("bert-generation", {"intermediate_size": 8}, [], "it has a mask that is not causal"),
        ("bloom", {}, [], "does not give its own results from a KV cache"),
    ],
)
def test_a_model_that_would_answer_wrongly_is_refused(kind, changes, flags, message, capsys):
    tiny(kind, **changes)
    assert export.main(["tiny", "-o", "out", *flags]) == 1
    assert message in capsys.readouterr().err and not Path("out").exists()


def test_a_failure_in_a_models_code_is_no_traceback(capsys, monkeypatch):
    from transformers.models.llama.modeling_llama import LlamaMLP

    tiny("llama", **GROUPED)
    monkeypatch.setattr(LlamaMLP, "forward", lambda self, x: x if x.sum() > 0 else -x)
    assert export.main(["tiny", "-o", "out"]) == 1
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith("error: cannot export llama: ") and "modeling_llama.py" in last_line


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("bert", "bert is an encoder, and"),
        ("distilbert", "distilbert is an encoder, and"),
        ("speech_to_text", "speech_to_text is an encoder-decoder, but not for text"),
        ("wav2vec2", "wav2vec2 is another kind of model. This command has programs for"),
        ("vit", "vit is another kind of model"),
        ("qwen3_next", "qwen3_next has layers of the type linear_attention"),
    ],
)
def test_the_configuration_alone_refuses_another_kind_of_model(kind, message, capsys):
    from transformers import AutoConfig

    AutoConfig.for_model(kind).save_pretrained("tiny")
    assert export.main(["tiny", "-o", "out"]) == 1
    assert f"error: cannot export tiny: {message}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"max_time": 4}', "cannot export with max_time = 4"),
        ('{"repetition_penalty": 1.2,}', "cannot read generation_config.json of tiny: Expecting"),
        ('\ufeff{"top_k": 3}', "cannot read generation_config.json of tiny: Unexpected UTF-8 BOM"),
    ],
)
def test_a_generation_config_is_refused_before_the_weights_are_read(content, message, capsys):
    from transformers import LlamaConfig

    LlamaConfig().save_pretrained("tiny")
    Path("tiny/generation_config.json").write_text(content, "utf-8")
    assert export.main(["tiny", "-o", "out"]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("source", ["onnx/model.onnx", "onnx"])
def test_onnx_is_refused_before_torch_is_imported(source, capsys):
    Path("onnx").mkdir()
    Path("onnx/model.onnx").touch()
    assert export.main([source, "-o", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: cannot export {source}: it is in the ONNX format")


def test_a_log_gets_a_count_only_now_and_then(capsys, monkeypatch):
    seconds = itertools.count(step=10)
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: next(seconds))
        progress = export._Progress()
        for news in [*(f"layers: {n}" for n in range(8)), "note: a", "note: b"]:
            progress(news)
    shown = [line.partition("] ")[2] for line in capsys.readouterr().err.splitlines()]
    assert shown == ["layers: 0", "layers: 3", "layers: 6", "note: a", "note: b"]


def test_what_cannot_be_loaded_is_named(capsys, monkeypatch):
    tiny("gpt2")
    Path("tiny/model.safetensors").write_bytes(b"cut")
    assert export.main(["tiny", "-o", "out"]) == 1
    assert "error: cannot load tiny: " in capsys.readouterr().err
    assert export.main(["./no/such/folder", "-o", "out"]) == 1
    assert "./no/such/folder is not a folder" in capsys.readouterr().err
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "transformers")
    assert export.main(["tiny", "-o", "out"]) == 1
    assert "bootstrap --with transformers" in capsys.readouterr().err
