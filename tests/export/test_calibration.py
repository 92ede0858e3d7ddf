"""Four-bit weights that are rounded by what a model does on a text."""

import json
from pathlib import Path

import pytest
import torch

from support.c_library import Exported
from support.exports import PROSE, small_tokenizer
from support.language_models import GROUPED, VOCABULARY, export_here, text_and_passes, tiny
from support.programs import need_component
from triton_riscv.commands import export as export_command


@pytest.fixture(autouse=True)
def gptq():
    need_component("transformers")
    from triton_riscv.export.tasks.generation.quantisation import gptq

    torch.manual_seed(0)
    return gptq


@pytest.mark.parametrize("outlier", [1, 1e5])  # as a text's first token has
def test_later_rows_make_up_for_earlier_ones_and_the_error_is_foreseen(gptq, outlier):
    inputs = torch.randn(4000, 16) @ torch.randn(16, 160) + 0.7 * torch.randn(4000, 160)
    inputs[0, 5] = outlier
    matrix = torch.randn(160, 70)
    rounded, foreseen = gptq.round_with_feedback(matrix, inputs.T @ inputs)
    error, plain = (
        (inputs.double() @ (each.matrix() - matrix)).square().sum()
        for each in (rounded, gptq.round_to_nearest(matrix))
    )
    assert error < 0.25 * plain and 0.4 < error / foreseen.sum() <= 1


@pytest.mark.parametrize("hessian", [torch.zeros(64, 64), torch.ones(64, 64), torch.eye(64) * 1e30])
def test_columns_of_any_size_keep_their_digits(gptq, hessian):
    matrix = torch.randn(64, 6) * torch.tensor([1, 1e30, 1e-25, 0, 1, 1])
    matrix[:32, 4], matrix[:, 5] = 0, 3
    found = gptq.round_with_feedback(matrix, hessian)[0].matrix()
    assert ((found - matrix).norm(dim=0) <= 0.16 * matrix.double().norm(dim=0)).all()


def formats(folder):
    weights = json.loads(Path(folder, "model.index.json").read_text())["weights"]
    return {each["names"][0]: each["format"] for each in weights if each["field"] == "values"}


@pytest.mark.parametrize(
    ("kind", "changes"),
    [("gpt2", {}), ("gemma3_text", GROUPED | {"tie_word_embeddings": True})],
)
@torch.no_grad()
def test_an_export_is_close_to_its_model_and_writes_its_whole_layers_tokens(kind, changes):
    model = tiny(kind, **changes, initializer_range=0.08)
    program = export_here("out", "--weights=int4")
    assert formats("out")["output_layer.coarse.weight"] == "int4"
    assert Path("out/weights.bin").stat().st_size < 4 * model.num_parameters() / 2.5

    exported, prompt = Exported(Path("out")), torch.randint(VOCABULARY, (30,))
    (logits,) = exported.call("prefill", prompt, torch.arange(30))
    expected = model(prompt[None]).logits[0, -1]
    assert (logits - expected).norm() < 0.25 * expected.norm()
    for place, token in enumerate(text_and_passes(program, prompt.tolist(), "--tokens=60")[0], 30):
        assert token == logits.argmax()
        (logits,) = exported.call("decode", torch.tensor([token]), torch.tensor([place]))


@pytest.fixture
def calibrated(monkeypatch):
    """Exports only as far as tracing, and gives the model's quantised arrays and their formats."""
    from triton_riscv.export.tasks.generation import network

    def stop(cached, *_):
        found.update({name: each.clone() for name, each in cached.named_buffers()})
        found.update({name: m.format for name, m in cached.named_modules() if hasattr(m, "format")})
        raise KeyboardInterrupt

    def export(*flags):
        found.clear()
        export_command.main(["tiny", "-o", "out", "--host", "--weights=int4", *flags])
        return dict(found)

    found = {}
    monkeypatch.setattr(network, "trace", stop)
    return export


UP = "model.model.layers.1.mlp.up_proj"


def test_it_is_the_same_each_time_and_follows_the_users_text(calibrated, capsys):
    tiny("llama", **GROUPED)
    small_tokenizer().save_pretrained("tiny")
    text = PROSE.replace("\r", "") * 30
    Path("clean.txt").write_text(text, "utf-8")
    Path("windows.txt").write_text(text, "utf-8-sig", newline="\r\n")
    own, again, clean, windows = (
        calibrated(*flags)[f"{UP}.values"]
        for flags in ([], [], ["--calibration-text=clean.txt"], ["--calibration-text=windows.txt"])
    )
    assert torch.equal(own, again) and torch.equal(clean, windows) and not torch.equal(own, clean)
    assert "rounding to four bits: layer 1 of 2" in capsys.readouterr().err
    assert UP not in calibrated("--no-calibration")

    for content, error in (
        (b"A few words.", "tokens, and needs at least 2048"),
        (text.encode("utf-16"), "is not UTF-8"),
        ("plain words".encode("utf-16-le"), "has zero bytes"),
        (b" " * 17_000_000, "has over 16777216 bytes"),
    ):
        Path("bad.txt").write_bytes(content)
        assert not calibrated("--calibration-text=bad.txt")
        assert error in capsys.readouterr().err


@torch.no_grad()
def test_the_matrix_that_matters_most_keeps_eight_bits(calibrated):
    model = tiny("llama", **GROUPED, num_hidden_layers=9, initializer_range=0.03)
    model.model.layers[2].self_attn.o_proj.weight *= 60
    Path("tiny").rename("before")  # `model` has it mapped
    model.save_pretrained("tiny")
    in_bytes = [k for k, v in calibrated().items() if isinstance(v, str) and v == "int8"]
    assert [k for k in in_bytes if "layers" in k] == ["model.model.layers.2.self_attn.o_proj"]
