"""`embed`, and its server, as RISC-V code."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from support.exports import PROSE, run
from support.programs import need_component
from support.servers import serving
from support.sshd import use_real_ssh
from support.task_models import call_from_c, exported, in_new_folder, word_piece, write_json
from triton_riscv.commands import export
from triton_riscv.commands import run as run_command

MOST = 24
MODES = ["cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens"]
MODES += ["lasttoken"]
TEXTS = ["", "It's a TRUTH", "Grüße aus Köln", PROSE]


def list_modules(*names):
    folders = ["", *(f"{index}_{name}" for index, name in enumerate(names))]
    kinds = [f"sentence_transformers.models.{name}" for name in ("Transformer", *names)]
    listed = [{"path": path, "type": kind} for path, kind in zip(folders, kinds, strict=True)]
    write_json("tiny/modules.json", listed)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The export, and a function that gives what sentence-transformers' modules are defined to."""
    with in_new_folder(tmp_path_factory):
        from transformers import BertConfig, BertModel

        tokenizer = word_piece(lowercase=False)
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        config = BertConfig(
            vocab_size=len(tokenizer), **sizes, intermediate_size=48, initializer_range=0.2
        )
        model = BertModel(config, add_pooling_layer=False).eval()
        model.save_pretrained("tiny")
        tokenizer.save_pretrained("tiny")
        list_modules("Pooling", "Dense", "Normalize")
        write_json("tiny/0_Pooling/config.json", {f"pooling_mode_{mode}": True for mode in MODES})
        write_json("tiny/1_Dense/config.json", {"in_features": 6 * 32, "out_features": 20})
        dense = torch.nn.Linear(6 * 32, 20)
        save_file(dense.state_dict(prefix="linear."), "tiny/1_Dense/model.safetensors")
        write_json(
            "tiny/sentence_bert_config.json", {"max_seq_length": MOST, "do_lower_case": True}
        )
        prompts = {"prompts": {"query": "say: "}, "default_prompt_name": "query"}
        write_json("tiny/config_sentence_transformers.json", prompts)
        folder = exported()

    @torch.no_grad()
    def expected(text, **options):
        ids = tokenizer.encode(f"say: {text.lower()}", truncation=True, max_length=MOST, **options)
        states, count = model(torch.tensor([ids])).last_hidden_state[0], len(ids)
        weighted = sum((at + 1) * row for at, row in enumerate(states)) * 2 / (count * (count + 1))
        pooled = [states[0], states.max(0).values, states.sum(0) / count]
        pooled += [states.sum(0) / count**0.5, weighted, states[count - 1]]
        result = dense(torch.cat(pooled)).tanh()
        return pytest.approx((result / result.norm()).tolist(), abs=1e-5)

    return folder, expected


def embeddings(*words, **options):
    return [json.loads(line) for line in run(*words, **options).splitlines()]


def test_each_text_gets_the_embedding_that_the_model_declares(made):
    folder, expected = made
    found = embeddings(folder / "embed", *(f"--text={text}" for text in TEXTS))
    assert found == [expected(text) for text in TEXTS]


def test_files_as_people_save_them(made):
    folder, expected = made
    Path("lines.txt").write_bytes("\ufeffa truth\r\n\r\nKöln\r\n".encode())
    found = embeddings(folder / "embed", "--lines=lines.txt", "--text-file=-", stdin=b"we\nknow")
    assert found == [expected(text) for text in ("a truth", "", "Köln", "we\nknow")]
    for content, message in (
        (b"caf\xe9", "not UTF-8"),
        (b"a" * 2**21, "has more than 1048576 bytes"),
    ):
        assert message in run(folder / "embed", "--text-file=-", stdin=content, status=1)
    assert "is empty" in run(folder / "embed", "--lines=-", status=1)
    assert "text 2: the text is not" in run(folder / "embed", "--text=a", b"--text=\xe9", status=1)


def test_the_c_library(made):
    folder, expected = made
    statements = """float values[model_embedder.width];
        if (triton_riscv_embed(model, &model_embedder, file, false, values, NULL)) return 1;
        for (int i = 0; i < model_embedder.width; i++) printf("%.9g ", values[i]);"""
    assert [*map(float, call_from_c(folder, statements, b"we").split())] == expected("we")


def test_the_server(made):
    folder, expected = made
    with serving(folder) as server:
        create = server.client().embeddings.create
        for options in {}, {"encoding_format": "float"}:  # the client's own choice is base64
            reply = create(model="any", input=TEXTS, **options)
            assert [each.embedding for each in reply.data] == [expected(text) for text in TEXTS]
        assert create(model="any", input=PROSE).usage.prompt_tokens == MOST
        spelled, plain = (
            embeddings(folder / "embed", "--text=a [SEP]", *flag)[0]
            for flag in ([], ["--sanitize"])
        )
        assert create(model="any", input="a [SEP]").data[0].embedding == pytest.approx(plain)
        assert plain != spelled
        for wrong in {"input": [[1, 2]]}, {"input": []}, {"input": "a", "dimensions": 8}:
            assert server.ask("/v1/embeddings", wrong)[0] == 400


def test_on_a_board(made, tmp_path, monkeypatch, capfd):
    folder, expected = made
    use_real_ssh(tmp_path / "board", monkeypatch)
    Path("a b.txt").write_text("Köln", "utf-8")
    assert run_command.main([str(folder / "embed"), "--text", "$(we)", "--lines", "a b.txt"]) == 0
    found = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert found == [expected("$(we)"), expected("Köln")]


def test_what_cannot_be_followed_is_named_before_the_weights_are_read(capsys):
    need_component("transformers")
    from transformers import BertConfig

    BertConfig().save_pretrained("tiny")
    word_piece().save_pretrained("tiny")
    write_json("tiny/0_Pooling/config.json", {"pooling_mode": "mean"})
    for names, flags, message in [
        (["Pooling", "LayerNorm"], [], "it has the module LayerNorm"),
        (["Dense"], [], "it has the modules models.Transformer, models.Dense"),
        (["Pooling", "Dense"], [], "it lacks 1_Dense/config.json"),
        (["Pooling"], ["--context=513"], "takes only 512 tokens"),
        (["Pooling"], ["--kv-cache=int8"], "gets the program embed, which takes no --kv-cache"),
    ]:
        list_modules(*names)
        assert export.main(["tiny", "-o", "out", *flags]) == 1
        assert message in capsys.readouterr().err
