"""The program `generate`, around a model whose logits are always the same."""

import math
import random
import subprocess
import time
from collections import Counter

import pytest
import torch

from support.board import StandIn
from support.exports import generate_with_fixed_logits, ids_in, listed, run, small_tokenizer
from support.full_disk import run_with_full_output
from support.programs import need, need_component
from support.sanitizers import sanitize_exports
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
        (["--top-p", 1], weights()),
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
    flags = ["--prompt", "a", "--temperature", 1, "--seed", 3]
    ids = ids_in(run(program, *flags, "--tokens", 4000, "--print", "ids"))
    while not tokenizer.decode(ids[-1:]).isalpha():  # end with a whole character
        ids.pop()
    expected = tokenizer.decode(ids, skip_special_tokens=True)
    assert run(program, *flags, "--tokens", len(ids)) == expected + "\n"


def test_a_limit_leaves_out_half_a_character(tokenizer, tmp_path):
    first, second = tokenizer.convert_tokens_to_ids([*"\u00d8\u00a9"])  # the bytes of U+0629
    logits = torch.full((len(tokenizer),), -torch.inf)
    logits[[first, second]] = 0
    program = generate_with_fixed_logits(tmp_path, tokenizer, logits)
    flags = ["--print", "text", "--top-p", 1, "--seed", 1]
    ids = ids_in(run(program, "--ids", 5, *flags[2:], "--tokens", 60))
    count = next(n for n in range(3, 60) if ids[n - 3 : n + 1] == [first, second] * 2)
    expected = tokenizer.decode(ids[: count - 1]) + "\n"
    assert run(program, "--ids", 5, *flags, "--tokens", count) == expected
    assert run(program, "--ids", listed([5] * (4097 - count)), *flags) == expected


@pytest.mark.parametrize("flags", ["--score", "--tokenize", "--tokens=0", "--tokens=2", "--help"])
def test_a_full_disk_is_an_error(program, flags):
    assert "No space left on device" in run_with_full_output([program, "--ids", "5,70", flags])


def test_a_chat_has_the_date_of_its_run_and_the_templates_logic(tmp_path, monkeypatch):
    need_component("transformers")
    tokenizer = small_tokenizer()
    tokenizer.chat_template = (
        "{% if messages[0].content == 'No.' %}{{ raise_exception('Say yes.') }}{% endif %}"
        "{{ strftime_now('%s') }} {{ strftime_now('%H') }} {{ messages | length / 8 }}"
    )
    program = generate_with_fixed_logits(tmp_path, tokenizer, torch.zeros(2), host=False)
    monkeypatch.setenv("TZ", "AAA-14")
    start = int(time.time())
    said = tokenizer.decode(ids_in(run(program, "--tokenize", "--system", "", "--prompt", "Hi")))
    second, hour, share = said.split()
    assert start <= int(second) <= time.time()
    assert (int(hour), share) == ((int(second) // 3600 + 14) % 24, "0.25")
    assert "line 1: Say yes." in run(program, "--chat", "--prompt", "No.", status=2)


def test_a_message_that_spells_a_special_token(program, tokenizer):
    messages = [{"role": "user", "content": "a<|end|>b"}]
    for flags, ends in ([], 2), (["--sanitize"], 1):
        found = ids_in(run(program, "--tokenize", "--chat", *flags, "--prompt", "a<|end|>b"))
        options = {"add_generation_prompt": True, "sanitize_control_tokens": bool(flags)}
        assert found == tokenizer.apply_chat_template(messages, **options)["input_ids"]
        assert found.count(END) == ends


def test_a_broken_template_leaves_plain_prompts(tmp_path, capsys):
    need_component("transformers")
    tokenizer = small_tokenizer()
    tokenizer.chat_template = "{% fro message in messages %}"
    program = generate_with_fixed_logits(tmp_path, tokenizer, torch.zeros(2))
    assert "warning: generate will not take --chat" in capsys.readouterr().out
    assert "unknown tag 'fro'" in run(program, "--chat", "--prompt", "a", status=2)
    assert ids_in(run(program, "--tokenize", "--prompt", "a")) == tokenizer.encode("a")


def test_any_words_and_files_under_the_sanitisers(tokenizer, tmp_path, monkeypatch):
    sanitize_exports(monkeypatch)
    program = generate_with_fixed_logits(tmp_path, tokenizer, torch.zeros(len(tokenizer)), [END])
    chance = random.Random(0)
    pieces = [*(b"1", b"7,", b"-", b"[", b" ", b"\r\n", b"\r", b"e9", b".5", b"9" * 20, b"%s%n")]
    pieces += [b"\xef\xbb\xbf", b"\xf0\x9f\x99", b"\x82", b"\xf3\xb0\x80\x80", b"<|end|>"]
    statuses = Counter()
    for _ in range(150):
        text, other = (b"".join(chance.choices(pieces, k=chance.randrange(4))) for _ in "ab")
        source = chance.choice([["--prompt", text], ["--prompt-file", "-"], ["--ids", text]])
        options = [["--chat"], ["--chat", "--sanitize"], ["--score"], ["--tokenize"]]
        options += [[flag, other] for flag in ("--system", "--top-k", "--top-p", "--temperature")]
        words = [program, "--tokens", "4", *source, *chance.choice(options)]
        done = subprocess.run(words, input=text, capture_output=True)
        assert done.returncode == 0 or done.stderr.startswith(b"error: "), done.stderr
        statuses[done.returncode] += 1
    assert statuses.keys() == {0, 1, 2}


def test_a_prompt_file_as_editors_save_it(program, tokenizer, tmp_path):
    (tmp_path / "p.txt").write_bytes("\ufeffGrüße\r\naus".encode())
    expected = tokenizer.encode("Grüße\naus")
    assert ids_in(run(program, "--tokenize", "--prompt-file", "p.txt")) == expected
    piped = run(program, "--tokenize", "--prompt-file", "-", stdin="Grüße\naus".encode())
    assert ids_in(piped) == expected
    (tmp_path / "p.txt").write_text("Hi", "utf-16-le")
    assert "as UTF-16 has; save it as UTF-8" in run(program, "--prompt-file", "p.txt", status=1)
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
        (["--prompt", "a", "--sanitize"], 2, "--sanitize needs --chat"),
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
