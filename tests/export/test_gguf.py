"""Exporting GGUF files. The slow tests make theirs with llama.cpp's converter and quantiser."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from support.c_library import Exported
from support.exports import PROSE, ids_in, run
from support.language_models import GROUPED, VOCABULARY, export_here, score_error, tiny
from support.programs import need_component
from triton_riscv.commands import export as export_command
from triton_riscv.torch.mapped import Spill

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def gguf():
    need_component("transformers")
    import gguf

    return gguf


def write_file(gguf, model, kinds, *, architecture="llama", more=lambda file: None):
    """Gives `model` the weights that the file holds. `kinds` has the type by a part of a name."""
    config, file = model.config, gguf.GGUFWriter("tiny.gguf", architecture)
    file.add_vocab_size(config.vocab_size)
    file.add_context_length(config.max_position_embeddings)
    file.add_block_count(config.num_hidden_layers)
    file.add_embedding_length(config.hidden_size)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        kind = next((v for k, v in kinds.items() if k in name and parameter.dim() == 2), "F32")
        kind = gguf.GGMLQuantizationType[kind]
        stored = gguf.quantize(parameter.detach().numpy(), kind)
        parameter.data = torch.tensor(gguf.dequantize(stored, kind))
        if "q_proj" in name or "k_proj" in name:  # ggml rotates neighbours, and not halves
            halves = stored.reshape(-1, 2, config.head_dim // 2, stored.shape[1])
            stored = halves.swapaxes(1, 2).reshape(stored.shape)
        file.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored, raw_dtype=kind)
    more(file)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


def stored_matrices(folder):
    """What an export holds in GGUF's blocks, as [outputs, inputs], by the layers that it joins."""
    data, arrays = Path(folder, "weights.bin").read_bytes(), {}
    for each in json.loads(Path(folder, "model.index.json").read_text())["weights"]:
        if each["format"] in ("q4_0", "q8_0"):
            array = np.frombuffer(data[each["offset"] :][: each["bytes"]], each["dtype"])
            key = tuple(each["names"]), each["format"], *each["shape"]
            arrays.setdefault(key, {})[each["field"]] = array
    matrices = {}
    for (names, kind, outputs, inputs), fields in arrays.items():
        values, scales = fields["values"], fields["scales"].astype("float32")
        if "column_scales" not in fields:  # the output layer, by rows
            matrices[names] = kind, (values.reshape(-1, 32) * scales[:, None]).reshape(outputs, -1)
            continue
        if kind == "q4_0":
            values = values.reshape(-1, 16, 64)
            values = np.hstack([values & 15, values >> 4]).astype("int8") - 8
        panels = (values.reshape(-1, 32, 64) * scales.reshape(-1, 1, 64)).reshape(-1, inputs, 64)
        matrices[names] = kind, panels.swapaxes(1, 2).reshape(-1, inputs)[:outputs]
    return matrices


@torch.no_grad()
def test_blocks_are_kept_to_the_bit_and_other_types_are_read(gguf):
    model = tiny("llama", **GROUPED | {"intermediate_size": 128}, tie_word_embeddings=True)
    kinds = {"embed": "Q8_0", "down": "Q8_0", "k_proj": "Q8_0", "o_proj": "Q5_1", "": "Q4_0"}
    write_file(gguf, model, kinds)
    program = export_here("out", model="tiny.gguf")

    matrices = stored_matrices("out")
    assert sum(map(len, matrices)) == 13 and len(matrices) == 11
    for names, (kind, matrix) in matrices.items():
        assert kind.upper() == next(v for k, v in kinds.items() if k in names[0])
        weights = [model.get_parameter(name.replace(".table", "")) for name in names]
        assert np.array_equal(matrix, torch.cat(weights))
    ids = torch.randint(VOCABULARY, (100,))
    assert score_error(model, program, ids.tolist()) < 0.1
    (logits,) = Exported(Path("out")).call("prefill", ids, torch.arange(100))
    expected = model(ids[None]).logits[0, -1]
    assert (logits - expected).norm() < 0.04 * expected.norm()


@pytest.mark.parametrize("bits", [4, 8])
def test_any_block_is_found_again(bits):
    from triton_riscv.export.tasks.generation.quantisation.kept_blocks import find_blocks

    torch.manual_seed(bits)
    limits = torch.randint(0, 1 << bits - 1, (3, 1, 200)) + 1
    values = (torch.rand(3, 32, 200) * 2 * limits - limits).floor()
    scales = torch.randint(0, 0x7C00, (3, 1, 200)).short().view(torch.float16)
    matrix = (values * scales * torch.randn(3, 1, 200).sign()).flatten(0, 1)
    found = find_blocks(matrix)
    assert found.bits == bits
    assert torch.equal(found.values.float() * found.scales.repeat_interleave(32, 0), matrix)
    matrix[95, 199] += 1e-4 * matrix[64:, 199].abs().max()
    assert find_blocks(matrix) is None


def loaded(path):
    from triton_riscv.export.tasks.pretrained.checkpoint import load_model
    from triton_riscv.export.tasks.pretrained.source import open_source

    source = open_source(str(path))
    with closing(Spill(Path())) as spill:
        return source, load_model(source, spill)


@torch.no_grad()
def test_llama_3s_rotary_scaling_and_every_end_token_are_read(gguf):
    rope = {"rope_type": "llama3", "rope_theta": 1e4, "factor": 8, "low_freq_factor": 1}
    rope |= {"high_freq_factor": 4, "original_max_position_embeddings": 32}
    model = tiny("llama", **GROUPED, rope_parameters=rope)
    divisors = 1e4 ** -(torch.arange(8) / 8) / model.model.rotary_emb.inv_freq

    def more(file):
        file.add_tensor("rope_freqs.weight", divisors.numpy())
        file.add_eos_token_id(3)
        file.add_eot_token_id(9)

    write_file(gguf, model, {"": "F16"}, more=more)
    Path("tiny.gguf").rename("sha256-0")  # as Ollama names it
    source, found = loaded("sha256-0")
    ids = torch.arange(90)[None]
    torch.testing.assert_close(found(ids).logits, model(ids).logits, atol=1e-3, rtol=0)
    assert source.default_weights == "f16" and found.generation_config.eos_token_id == [3, 9]


def unknown_tokeniser(file):
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("novel")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"architecture": "mamba"}, "its architecture is mamba, not one of llama,"),
        ({"more": lambda f: f.add_rope_scaling_factor(4)}, "it sets rope.scaling.factor"),
        (
            {"more": lambda f: f.add_tensor("extra", np.ones(4, "f"))},
            "extra, which would go unused",
        ),
        ({"more": lambda f: f.add_uint16("split.count", 3)}, "is one part of a model"),
        ({"more": unknown_tokeniser}, 'splits text as "novel"'),
    ],
)
def test_what_would_give_other_results_is_refused(gguf, options, error, capsys):
    write_file(gguf, tiny("llama", **GROUPED), {"": "Q4_0"}, **options)
    assert export_command.main(["tiny.gguf", "-o", "out"]) == 1
    assert error in capsys.readouterr().err and not Path("out").exists()


def test_a_damaged_file_is_named(gguf, capsys):
    write_file(gguf, tiny("llama", **GROUPED), {"": "Q4_0"})
    whole = Path("tiny.gguf").read_bytes()
    for content in b"", b"<html>", whole[:8], whole[:300], whole[:-5000]:
        Path("bad.gguf").write_bytes(content)
        assert export_command.main(["bad.gguf", "-o", "out"]) == 1
        assert "bad.gguf is no GGUF file, or is damaged or cut short" in capsys.readouterr().err
    for source, error in ("none.gguf", "there is no file none.gguf"), (".", "give one GGUF file"):
        assert export_command.main([source, "-o", "out"]) == 1
        assert error in capsys.readouterr().err


@pytest.fixture
def llama_tools(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from bench.peers import llama_tools

    return llama_tools


def as_published(name, text):
    """By its tokenizer.json. transformers leaves out SmolLM2's splitting of digits."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    return Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).encode(text).ids


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["llama", "qwen2", "qwen3", "gpt2"])
@torch.no_grad()
def test_each_architecture_comes_back_from_the_converter(llama_tools, kind):
    from transformers import AutoTokenizer

    name = "openai-community/gpt2" if kind == "gpt2" else SMOL
    tokenizer = AutoTokenizer.from_pretrained(name)
    changes = (
        {"n_ctx": 200} if kind == "gpt2" else GROUPED | {"head_dim": 16 + 16 * (kind > "qwen2")}
    )
    changes |= {f"{k}_token_id": tokenizer.eos_token_id for k in ("bos", "eos", "pad")}
    model = tiny(kind, torch.float16, **changes, vocab_size=len(tokenizer))
    for parameter in model.parameters():  # biases start as zeros, and norms as ones
        parameter.data = (parameter + 0.1 * torch.randn_like(parameter)).half().float()
    model.save_pretrained("changed")
    tokenizer.save_pretrained("changed")
    # By its type, Qwen2 would get a tokeniser of its own, which the converter does not know with
    # this vocabulary. The converter itself goes by the model's class.
    config = Path("changed/config.json")
    config.write_text(config.read_text().replace('"qwen2"', '"llama"'))
    llama_tools.convert("changed", Path("tiny.gguf"))
    source, found = loaded("tiny.gguf")
    ids = torch.arange(90)[None]
    torch.testing.assert_close(found(ids).logits, model(ids).logits, atol=1e-4, rtol=0)
    text = PROSE + "  12 <|endoftext|>"
    assert source.load_tokenizer().encode(text) == as_published(name, text)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "kept"), [("Q4_0", 211), ("Q8_0", 211), ("Q4_K_M", 181)])
def test_a_real_file_chats(gguf, llama_tools, kind, kept):
    from transformers import AutoTokenizer

    llama_tools.convert(SMOL, Path("wide.gguf"))
    llama_tools.quantise(Path("wide.gguf"), Path("smol.gguf"), kind)
    program = export_here("out", model="smol.gguf")
    matrices = stored_matrices("out")
    assert sum(map(len, matrices)) == kept
    table = next(t for t in gguf.GGUFReader("smol.gguf").tensors if t.name == "token_embd.weight")
    _, matrix = matrices[("model.embed_tokens.table.weight",)]
    assert np.array_equal(matrix, gguf.dequantize(table.data, table.tensor_type))

    question = "What is the capital of France?"
    assert "Paris" in run(program, "--chat", "--prompt", question)
    chat = [{"role": "user", "content": PROSE}]
    expected = AutoTokenizer.from_pretrained(SMOL).apply_chat_template(
        chat, add_generation_prompt=True, tokenize=False
    )
    found = ids_in(run(program, "--chat", "--prompt", PROSE, "--tokenize"))
    assert found == as_published(SMOL, expected)
