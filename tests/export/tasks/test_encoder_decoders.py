"""T5 and BART in `generate`, against transformers."""

import pytest
import torch

from support.exports import PROSE, ids_in, listed, run, small_tokenizer
from support.language_models import text_and_passes
from support.servers import serving
from support.sshd import use_real_ssh
from support.task_models import exported, in_new_folder, unigram
from triton_riscv.commands import run as run_command

TEXTS = ["", "It's a truth", PROSE[:150]]


def saved(kind, tokenizer, generation, **sizes):
    from transformers import AutoConfig, AutoModelForSeq2SeqLM

    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), d_model=64, **sizes)
    model = AutoModelForSeq2SeqLM.from_config(config).eval()
    for name, weight in model.named_parameters():
        if weight.dim() == 2:  # as they start, each token would only repeat itself
            weight.data.normal_(0, 2 if "relative" in name else 0.15)
    model.generation_config.update(**generation)
    model.save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")
    return model


def written(model, ids, **options):
    source = torch.tensor([ids])
    return model.generate(source, attention_mask=torch.ones_like(source), **options)[0, 1:].tolist()


def test_t5_as_risc_v_code(tmp_path_factory, tmp_path, monkeypatch, capfd):
    with in_new_folder(tmp_path_factory):
        tokenizer = unigram()
        sizes = {"num_layers": 2, "num_heads": 4, "d_kv": 16, "d_ff": 96}
        penalties = {"repetition_penalty": 3.0, "encoder_no_repeat_ngram_size": 2}
        model = saved("t5", tokenizer, penalties | {"decoder_start_token_id": 0}, **sizes)
        program = exported("--context=200") / "generate"
    for text, count in zip(TEXTS, (8, 140, 20), strict=True):
        expected = written(model, tokenizer.encode(text), max_new_tokens=count)
        flags = ["--prompt", text, "--tokens", count]
        assert ids_in(run(program, *flags, "--print=ids")) == expected
    answer = tokenizer.decode(expected, skip_special_tokens=True) + "\n"
    assert run(program, *flags) == answer
    assert "gives its prompt no probability" in run(program, *flags, "--score", status=2)

    use_real_ssh(tmp_path / "board", monkeypatch)
    capfd.readouterr()
    assert run_command.main([str(program), *map(str, flags)]) == 0
    assert capfd.readouterr().out == answer


@pytest.fixture(scope="module")
def bart(tmp_path_factory):
    with in_new_folder(tmp_path_factory, sanitized=True):
        sizes = {"layers": 2, "attention_heads": 4, "ffn_dim": 96}
        sizes = {f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in sizes.items()}
        # An end soon becomes likely, so that beams end at different lengths.
        settings = {"num_beams": 4, "length_penalty": 0.7, "min_length": 5, "max_length": 30}
        settings |= {"no_repeat_ngram_size": 2, "forced_bos_token_id": 0}
        settings |= {"sequence_bias": [[[2], 2.5]]}
        model = saved("bart", small_tokenizer(), settings, max_position_embeddings=100, **sizes)
        return model, exported("--host")


def sources():
    chance = torch.Generator().manual_seed(0)
    return [torch.randint(3, 400, (n,), generator=chance).tolist() for n in (1, 2, 9, 33, 65, 100)]


def test_bart_searches_its_own_beams(bart):
    model, folder = bart
    found = [ids_in(run(folder / "generate", "--ids", listed(ids))) for ids in sources()]
    assert found == [written(model, ids) for ids in sources()]
    assert found != [written(model, ids, num_beams=1) for ids in sources()]
    assert len({len(each) for each in found}) > 1


def test_bart_guesses_from_its_source_and_keeps_its_text(bart):
    model, folder = bart
    for ids in sources():
        plain = ids_in(run(folder / "generate", "--ids", listed(ids), "--beams=1"))
        assert plain == written(model, ids, num_beams=1)
    texts = [
        text_and_passes(folder / "generate", ids, "--beams=1", "--tokens=90", f"--speculate={most}")
        for most in (0, 7)
    ]
    assert texts[0][0] == texts[1][0] and sum(texts[1][1][1:])


def test_a_source_is_encoded_again_only_if_it_changes(bart):
    model, folder = bart
    tokenizer = small_tokenizer()
    with serving(folder) as server:
        for text, is_cached in ("truth", False), ("truth", True), ("tooth", False), ("a", False):
            reply = server.ask("/v1/completions", {"prompt": text, "temperature": 0})[1]
            expected = tokenizer.decode(written(model, tokenizer.encode(text)), True)
            assert reply["choices"][0]["text"] == expected
            assert bool(reply["usage"]["prompt_tokens_details"]["cached_tokens"]) == is_cached
