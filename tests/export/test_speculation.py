"""Guessed tokens change how many passes a text takes, and never the text."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch

from support.c_library import Exported
from support.exports import generate_with_fixed_logits, run
from support.language_models import (
    GROUPED,
    VOCABULARY,
    check_greedy,
    export_here,
    score_error,
    text_and_passes,
    tiny,
)
from support.programs import need_component
from triton_riscv.commands import export as export_command

SAMPLING = [[], ["--temperature=0.4"], ["--top-k=3"], ["--temperature=0.5", "--top-p=0.8"]]


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def check_same_texts(program, ids, tokens=100):
    """Returns the greedy text's passes."""
    for flags in reversed(SAMPLING):
        flags = [*flags, "--seed=5", "--tokens", tokens]
        plain, alone = text_and_passes(program, ids, *flags, "--speculate=0")
        text, passes = text_and_passes(program, ids, *flags)
        assert text == plain and alone == [len(plain) - 1] + [0] * 7
    return passes


@pytest.mark.parametrize(
    ("kind", "changes", "flags"),
    [
        ("mistral", {"sliding_window": 70}, ["--weights=int4", "--kv-cache=int8"]),
        ("mixtral", {"num_local_experts": 4}, ["--weights=int8"]),
    ],
)
def test_a_step_gives_the_same_bits_however_many_tokens_it_takes(kind, changes, flags):
    settings = tiny(kind, **GROUPED | changes).generation_config
    settings.suppress_tokens = [*range(3, VOCABULARY)]  # so that the text often repeats itself
    settings.save_pretrained("tiny")
    program = export_here("out", *flags)
    ids, exported = torch.randint(VOCABULARY, (160,)), Exported(Path("out"))

    def steps(sizes):
        pieces = zip(ids.split(sizes), torch.arange(160).split(sizes), strict=True)
        results = [exported.call("step", *piece) for piece in pieces]
        return torch.cat([torch.cat(each, 1) for each in results]).view(torch.int32)

    assert torch.equal(steps([8, 3, 7, 1, 5, 2, 6, 4, 4] * 4), steps(1))
    passes = check_same_texts(program, torch.randint(3, (80,)).tolist())
    assert sum(passes[1:]) > 10 and sum(passes) < 90


def test_so_does_its_risc_v_code():
    tiny("llama", **GROUPED)
    assert export_command.main(["tiny", "-o", "out", "--weights=int4", "--no-calibration"]) == 0
    ids, results = np.random.default_rng(0).integers(VOCABULARY, size=8), []
    for count in 8, 1, 2, 5:
        np.save("ids.npy", ids[:count])
        np.save("positions.npy", np.arange(count))
        run("out/run", "--function=step", "ids.npy", "positions.npy", "--save", ".")
        results.append(np.load("output0.npy"))
    for result in results[1:]:
        assert result.tobytes() == results[0][: len(result)].tobytes()


def test_a_text_that_repeats_takes_few_passes(tmp_path):
    logits = torch.zeros(50).index_fill(0, torch.tensor(7), 9)
    program = generate_with_fixed_logits(tmp_path, None, logits)
    passes = check_same_texts(program, [5], 200)
    assert sum(passes) < 40 and passes[7] > 15
    for most in 1, 3:
        text, passes = text_and_passes(program, [5], "--tokens=50", "--speculate", most)
        assert text == [7] * 50 and passes[most] > 8 and not any(passes[most + 1 :])
    assert text_and_passes(program, [7] * 4090, "--tokens=50")[0] == [7] * 7  # the context ends
    assert "--speculate" in run(program, "--ids=5", "--speculate=-1", status=2)


def test_it_backs_off_where_guesses_fail(tmp_path):
    program = generate_with_fixed_logits(tmp_path, None, torch.zeros(60))
    _, passes = text_and_passes(program, [5], "--tokens=2000", "--temperature=1", "--seed=1")
    assert sum(guesses * count for guesses, count in enumerate(passes)) < 0.03 * 2000


@torch.no_grad()
def test_a_draft_model_guesses_where_it_is_right(capsys):
    model = tiny("llama", **GROUPED, num_hidden_layers=12)
    for layer in model.model.layers[1:]:
        layer.self_attn.o_proj.weight *= 0.002
        layer.mlp.down_proj.weight *= 0.002
    model.save_pretrained("large")
    draft = copy.deepcopy(model)
    draft.config.num_hidden_layers, draft.config.max_position_embeddings = 1, 150
    draft.model.layers = draft.model.layers[:1]
    draft.save_pretrained("draft")
    program = export_here("out", "--draft=draft", model="large")
    check_greedy(model, program)
    assert sum(check_same_texts(program, [3, 4])) < 50
    check_same_texts(program, torch.randperm(VOCABULARY)[:140].tolist(), 40)  # past its context

    _, passes = text_and_passes(program, [3], "--tokens=140", "--temperature=1000", "--seed=1")
    assert sum(guesses * count for guesses, count in enumerate(passes)) < 16

    tiny("llama", **GROUPED, vocab_size=99)
    assert export_command.main(["large", "-o", "other", "--draft=tiny"]) == 1
    assert "their vocabularies differ" in capsys.readouterr().err


@torch.no_grad()
def test_a_step_attends_to_more_blocks_of_keys_than_it_has_programs():
    model = tiny("llama", **GROUPED, max_position_embeddings=700, num_hidden_layers=1)
    export_here("out")
    ids, exported = torch.randint(VOCABULARY, (696,)), Exported(Path("out"))
    pieces = zip(ids.split(8), torch.arange(696).split(8), strict=True)
    found = torch.cat([exported.call("step", *piece)[0] for piece in pieces])
    torch.testing.assert_close(found, model(ids[None]).logits[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("dtype", "step"), [("int8", 1), ("int16", 1 / 128)])
def test_a_kv_cache_of_integers_is_close_to_one_of_floats(dtype, step):
    model = tiny("llama", **GROUPED)
    program = export_here("out", f"--kv-cache={dtype}")
    ids = torch.randint(VOCABULARY, (150,))
    assert 1e-3 * step < score_error(model, program, ids.tolist()) < 0.05 * step
    (logits,) = Exported(Path("out")).call("prefill", ids[:128], torch.arange(128))
    expected = model(ids[None, :128]).logits[0, -1]
    assert (logits - expected).norm() < 0.08 * step * expected.norm()
