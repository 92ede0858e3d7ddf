"""The program `generate`, around a model whose logits are always the same."""

import math
import subprocess
from collections import Counter

import pytest
import torch

from support.board import StandIn
from support.exports import generate_with_fixed_logits, ids_in, listed, run, small_tokenizer
from support.programs import need, need_component
from triton_riscv.commands import run as run_command

CHANCES = {70: 0.5, 80: 0.25, 90: 0.15, 1: 0.1}
END = 1


@pytest.fixture(scope="module")
def tokenizer():
    need_component("transformers")
    return small_tokenizer()


@pytest.fixture(scope="module")
def program(tokenizer, tmp_path_factory):
    logits = torch.zeros(len(tokenizer)).index_put((torch.tensor([*CHANCES]),), weights()).log()
    return generate_with_fixed_logits(tmp_path_factory.mktemp("fixed"), tokenizer, logits, [END])


def weights():
    return torch.tensor([*CHANCES.values()])


def sampled(program, *flags):
    return ids_in(run(program, "--ids", 5, "--tokens", 4000, "--ignore-eos", "--seed", 1, *flags))


def test_it_is_greedy_and_reports_its_speed(program, tokenizer):
    done = subprocess.run([program, "--prompt", "We", "--tokens", "3"], capture_output=True)
    assert done.stdout.decode() == tokenizer.decode([70] * 3) + "\n"
    assert b"decoding: 2 tokens in " in done.stderr and b" tokens a second" in done.stderr
    assert run(program, "--ids", "[5, 6]", "--tokens", 2) == "70,70\n"
    assert run(program, "--ids", 5, "--tokens", 0) == "\n"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--temperature", 1], weights()),
        (["--temperature", 0.5], weights() ** 2),
        (["--top-k", 3], weights()[:3]),
        (["--top-p", 0.7], weights()[:2]),
        (["--top-k", 2, "--top-p", 0.6], weights()[:1]),
    ],
)
def test_samples_follow_the_probabilities(program, flags, expected):
    counts = Counter(sampled(program, *flags))
    assert set(counts) == set([*CHANCES][: len(expected)])
    shares = torch.tensor([counts[token] / 4000 for token in [*CHANCES][: len(expected)]])
    torch.testing.assert_close(shares, expected / expected.sum(), atol=0.03, rtol=0)


def test_a_seed_repeats_a_text_and_the_end_token_ends_it(program):
    first = sampled(program, "--temperature", 1)
    assert (
        first == sampled(program, "--temperature", 1) != sampled(program, "--top-k", 9, "--seed", 2)
    )
    ended = ids_in(run(program, "--ids", 5, "--temperature", 1, "--seed", 1))
    assert ended == first[: first.index(END) + 1]


def test_it_stops_when_the_context_is_full(program):
    words = [program, "--ids", listed([5] * 4094), "--tokens", "9"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert done.stdout == "70,70,70\n" and "the context of 4096 tokens is full" in done.stderr


def test_a_score(program):
    *lines, last = run(program, "--score", "--ids", "5,70,90").splitlines()
    assert lines == [f"70 {math.log(0.5):.6f}", f"90 {math.log(0.15):.6f}"]
    assert last == f"perplexity {(0.5 * 0.15) ** -0.5:.4f}"


def test_any_tokens_are_written_as_hugging_face_decodes_them(tokenizer, tmp_path):
    logits = torch.zeros(len(tokenizer) + 3)
    program = generate_with_fixed_logits(tmp_path, tokenizer, logits)
    flags = ["--prompt", "a", "--tokens", 4000, "--temperature", 1, "--seed", 3]
    ids = ids_in(run(program, *flags, "--print", "ids"))
    assert run(program, *flags) == tokenizer.decode(ids, skip_special_tokens=True) + "\n"


def test_a_prompt_file_as_editors_save_it(program, tokenizer, tmp_path):
    (tmp_path / "p.txt").write_bytes("\ufeffGrüße\r\naus".encode())
    expected = tokenizer.encode("Grüße\naus")
    assert ids_in(run(program, "--tokenize", "--prompt-file", "p.txt")) == expected
    piped = run(program, "--tokenize", "--prompt-file", "-", stdin="Grüße\naus".encode())
    assert ids_in(piped) == expected
    endless = run(program, "--prompt-file", "/dev/zero", status=1)
    assert "cannot fit the context of 4096 tokens" in endless


def test_on_a_board_a_prompt_stays_text(tokenizer, tmp_path, monkeypatch, capfd):
    need("unshare"), need("mount")
    program = generate_with_fixed_logits(tmp_path, tokenizer, torch.arange(71.0), host=False)
    monkeypatch.setenv("TRITON_RISCV_TARGET", "ssh://board")
    monkeypatch.setenv("TRITON_RISCV_SSH", str(StandIn(tmp_path / "board").ssh))
    text = "- it's $HOME,\n`echo` 🙂"
    (tmp_path / "p.txt").write_text(text, "utf-8")
    for prompt in ["--prompt", text], ["--prompt-file", "p.txt"]:
        capfd.readouterr()
        assert run_command.main([str(program), "--tokenize", *prompt]) == 0
        assert ids_in(capfd.readouterr().out) == tokenizer.encode(text)
    assert run_command.main([str(program), "--ids", "5", "--tokens", "2"]) == 0
    shown = capfd.readouterr()
    assert shown.out == "70,70\n" and "tokens a second" in shown.err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "give one of --prompt, --prompt-file and --ids"),
        (["--prompt", "two", "words"], 2, "unexpected argument 'words'"),
        (["--prompt", ""], 2, "the prompt is empty"),
        (["--prompt", b"caf\xe9!"], 1, "the prompt is not UTF-8: see the byte 0xe9 at offset 3"),
        (["--prompt-file", "absent"], 1, "cannot read absent: No such file"),
        (["--ids", "1,x"], 2, "a token of --ids is 'x'"),
        (["--ids", "420"], 2, "must be a whole number from 0 to 419"),
        (["--ids", listed([5] * 4097)], 1, "has 4097 tokens, but the context holds 4096"),
        (["--ids", "1", "--chat"], 2, "a chat takes text"),
        (["--ids", "1", "--tokens", "-1"], 2, "--tokens is '-1'"),
        (["--ids", "1", "--temperature", "nan"], 2, "--temperature is 'nan'"),
        (["--ids", "1", "--top-p", "0"], 2, "--top-p is '0'"),
        (["--ids", "1", "--threads", "0"], 2, "--threads is '0'"),
        (["--ids", "1", "--score"], 2, "--score needs two tokens"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_named(program, words, status, message):
    assert message in run(program, *words, status=status)
