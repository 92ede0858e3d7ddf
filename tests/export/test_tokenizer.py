"""`generate` cuts text into the tokens that Hugging Face's library gives."""

import random

import pytest
import torch

from support.exports import PROSE, generate_with_fixed_logits, ids_in, run, small_tokenizer
from support.programs import need_component
from support.random_tokenizers import sentence_piece

LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
OTHER_SYNTAX = r"\p{Lu}*[a-z]+(?i:'s|'d)?|[^\s\d]?+\d{2}|\d(?=\.)|\s{2,}|\."
PIECES = [
    *PROSE.split(" "),
    *(" ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\x1c", "\x85", "\u2581"),
    *("'S", "'\u017f", "'ll", "aaaaa"),
    *("e\u0301", "\u0323\u0307", "\u0307\u0323", "\u212b", "\u1100\u1161\u11a8", "\u0958", "\x04"),
    *("<|start|>", "<|end|>", "<|endoftext|>", "<|im_end|>", "<|", "<left>", "<right>", "é1"),
    "caf\u00e9",
]


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def texts(count):
    chance = random.Random(0)
    yield from (PROSE, "", " ", "a" * 5000, " " * 300 + "x")
    for _ in range(count):
        pieces = chance.choices(PIECES, k=chance.randrange(1, 40))
        codes = (chance.randrange(1, chance.choice([0x400, 0xD800, 0x20000])) for _ in range(20))
        pieces += [chr(code) for code in codes if not 0xD800 <= code < 0xE000]
        chance.shuffle(pieces)
        yield "".join(pieces)


def check(tokenizer, folder, count, logits=(0.0, 0.0)):
    program = generate_with_fixed_logits(folder, tokenizer, torch.as_tensor(logits))
    for text in texts(count):
        assert ids_in(run(program, "--tokenize", "--prompt", text)) == tokenizer.encode(text), text
    return program


def check_chat(tokenizer, program):
    user = {"role": "user", "content": " Qu'est-ce que c'est? 🙂\n"}
    for flags, first in (["--chat"], []), (["--system", "Be brief."], ["Be brief."]):
        messages = [*({"role": "system", "content": text} for text in first), user]
        expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        assert ids_in(run(program, "--tokenize", *flags, "--prompt", user["content"])) == expected


def test_digits_missing_bytes_and_a_chat(tmp_path):
    from tokenizers.pre_tokenizers import ByteLevel, Digits, Sequence

    stages = Sequence([Digits(individual_digits=True), ByteLevel(add_prefix_space=True)])
    tokenizer = small_tokenizer(stages, every_byte=False)
    check_chat(tokenizer, check(tokenizer, tmp_path, 100))


def test_a_pattern_normal_form_whole_words_and_added_tokens(tmp_path):
    from tokenizers import AddedToken, Regex, normalizers, processors
    from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

    stages = Sequence([Split(Regex(LLAMA_3), "isolated"), ByteLevel(False, use_regex=False)])
    tokenizer = small_tokenizer(stages, normalizers.NFC(), ignore_merges=True)
    tokenizer.add_tokens([AddedToken("<left>", lstrip=True), AddedToken("<right>", rstrip=True)])
    tokenizer.add_tokens(["é1", "  ", "cafe\u0301"])
    start = processors.TemplateProcessing("<|start|> $A", special_tokens=[("<|start|>", 0)])
    tokenizer.backend_tokenizer.post_processor = start
    logits = torch.zeros(len(tokenizer))
    logits[tokenizer.encode("caf\u00e9", add_special_tokens=False)] = 1
    program = check(tokenizer, tmp_path, 200, logits)
    assert run(program, "--prompt", "a", "--tokens", 1) == "caf\u00e9\n"


def test_the_rest_of_the_patterns_syntax(tmp_path):
    from tokenizers import Regex
    from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

    kept = Split(Regex(OTHER_SYNTAX), "removed", invert=True)
    check(small_tokenizer(Sequence([kept, ByteLevel(False, use_regex=False)])), tmp_path, 100)


@pytest.mark.parametrize("spelling", ["first", "always", "normalisers"])
def test_sentence_piece_with_bytes_to_fall_back_on(spelling, tmp_path):
    from tokenizers.normalizers import Prepend, Replace, Sequence
    from tokenizers.pre_tokenizers import Metaspace

    if spelling == "normalisers":
        tokenizer = sentence_piece(Sequence([Prepend("\u2581"), Replace(" ", "\u2581")]), None)
    else:
        stage = Metaspace(prepend_scheme=spelling, split=spelling == "always")
        tokenizer = sentence_piece(None, stage)
    tokenizer.add_tokens(["far away"])
    logits = torch.full((len(tokenizer),), -torch.inf)
    logits[tokenizer.encode("a truth \x04 far away")] = 0
    program = check(tokenizer, tmp_path, 100, logits)
    flags = ["--prompt", "a", "--tokens", 50, "--temperature", 1, "--seed", 3]
    ids = ids_in(run(program, *flags, "--print", "ids"))
    assert run(program, *flags) == tokenizer.decode(ids) + "\n"


@pytest.mark.parametrize("pattern", ["(ab)+", "a+?", "^a", r"(?<=a)b", r"\bx", "[a[b]]", "(a"])
def test_a_pattern_that_would_match_otherwise_is_refused(pattern):
    from triton_riscv.export.tokenizer.regex import compile_pattern
    from triton_riscv.export.tokenizer.tables import UnsupportedError

    with pytest.raises(UnsupportedError, match="pattern is not supported"):
        compile_pattern(pattern)


def test_another_kind_of_tokeniser_leaves_ids(tmp_path, capsys):
    from tokenizers.pre_tokenizers import Metaspace

    program = generate_with_fixed_logits(tmp_path, small_tokenizer(Metaspace()), torch.arange(4.0))
    assert "will take only --ids: its tokeniser is not byte-level BPE" in capsys.readouterr().out
    assert "not byte-level BPE" in run(program, "--prompt", "a", status=2)
    assert run(program, "--ids", "1", "--tokens", 2) == "3,3\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B", "distilbert/distilgpt2"],
)
def test_a_real_tokeniser(name, tmp_path):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    program = check(tokenizer, tmp_path, 1000)
    if tokenizer.chat_template:
        check_chat(tokenizer, program)
