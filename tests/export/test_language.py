"""`triton-riscv export`, on tiny random models of real architectures."""

import importlib.util
from pathlib import Path

import pytest
import torch

from support.exports import PROSE, ids_in, listed, run, small_tokenizer
from support.programs import need_component
from triton_riscv.commands import export

SIZES = {"vocab_size": 430, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {"max_position_embeddings": 200, "initializer_range": 0.2}
SIZES |= {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
GROUPED = {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 16}


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def tiny(kind, **changes):
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SIZES | changes)).eval()
    model.save_pretrained("tiny")
    return model


@torch.no_grad()
def greedy(model, ids, count):
    ids = list(ids)
    for _ in range(count):
        ids.append(int(model(torch.tensor([ids])).logits[0, -1].argmax()))
    return ids[-count:]


def score_error(model, program, ids):
    with torch.no_grad():
        expected = model(torch.tensor([ids])).logits[0, :-1].log_softmax(-1)
    *lines, _ = run(program, "--score", "--ids", listed(ids)).splitlines()
    scores = torch.tensor([float(line.split()[1]) for line in lines])
    return (scores - expected[range(len(ids) - 1), ids[1:]]).abs().mean()


def check_greedy(model, program, lengths=(1, 7, 129, 140)):
    """The longer prompts take two calls."""
    for length in lengths:
        ids = torch.randint(430, (length,)).tolist()
        made = run(program, "--ids", listed(ids), "--tokens", 12, "--ignore-eos")
        assert ids_in(made) == greedy(model, ids, 12)


def test_a_llama_answers_as_eager_torch_does(capsys):
    model, tokenizer = tiny("llama", **GROUPED, tie_word_embeddings=True), small_tokenizer()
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


def test_a_gpt2_with_small_weights_and_no_tokeniser():
    model = tiny("gpt2", num_hidden_layers=1)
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
    ],
)
def test_other_architectures(kind, changes):
    model = tiny(kind, **changes)
    assert export.main(["tiny", "-o", "out"]) == 0
    check_greedy(model, Path("out/generate").absolute(), (1, 7, 140))


@pytest.mark.parametrize(
    ("kind", "changes", "flags", "message"),
    [
        ("gpt2", {}, ["--context", "201"], "--context is 201, but tiny has only 200 positions"),
        ("gemma2", GROUPED, [], "cannot export Gemma2Attention: it has softcap"),
        ("bert", {"intermediate_size": 8}, [], "does not give its own results from a key-value"),
    ],
)
def test_a_model_that_would_answer_wrongly_is_refused(kind, changes, flags, message, capsys):
    tiny(kind, **changes)
    assert export.main(["tiny", "-o", "out", *flags]) == 1
    assert message in capsys.readouterr().err and not Path("out").exists()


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
