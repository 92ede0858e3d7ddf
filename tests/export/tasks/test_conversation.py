"""`generate` over several turns, and its choices of tokens, under the sanitisers."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import torch

from support.exports import generate_with_fixed_logits, ids_in, listed, run, small_tokenizer
from support.language_models import GROUPED, tiny
from support.programs import need_component
from support.task_models import exported, in_new_folder, write_json

CONTEXT = 160
QUESTIONS = ["It's a truth?", "Grüße aus Köln", "never know"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with in_new_folder(tmp_path_factory, sanitized=True):
        tokenizer = small_tokenizer()
        model = tiny("llama", **GROUPED, vocab_size=len(tokenizer))
        tokenizer.save_pretrained("tiny")
        return model, tokenizer, exported("--host", "--context", CONTEXT) / "generate"


def turns(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


def continued(model, ids, **options):
    prompt = torch.tensor([ids])
    mask = torch.ones_like(prompt)
    return model.generate(prompt, attention_mask=mask, **options)[0, len(ids) :].tolist()


def answer(model, tokenizer, messages, count):
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)
    return continued(model, ids, max_new_tokens=count)


def converse(program, lines, *flags, status=0):
    words = [program, "--interactive", "--print=ids", *map(str, flags)]
    done = subprocess.run(words, input=lines, capture_output=True)
    assert done.returncode == status, done.stderr
    return [ids_in(line) for line in done.stdout.decode().splitlines()], done.stderr.decode()


def test_each_turn_is_that_of_transformers_and_the_cache_is_kept(made):
    model, tokenizer, program = made
    typed = "\ufeff" + "\r\n\r\n".join(QUESTIONS)
    answers, report = converse(program, typed.encode(), "--tokens=5", "--system=Be brief.")
    messages = [{"role": "system", "content": "Be brief."}]
    for question, found in zip(QUESTIONS, answers, strict=True):
        messages += turns(question)
        assert found == answer(model, tokenizer, messages, 5)
        written = run(program, "--tokens=5", "--messages", write_json("m.json", messages))[:-1]
        assert tokenizer.decode(found, skip_special_tokens=True).startswith(written)
        messages.append({"role": "assistant", "content": written})
    first, second = map(int, re.findall(r"cached: (\d+) tokens", report))
    assert 20 < first < second


def test_a_full_context_drops_the_oldest_turns_and_says_so(made):
    model, tokenizer, program = made
    system = [{"role": "system", "content": "Be brief."}]
    history = turns(*(f"message number {index}" for index in range(21)))
    file = write_json("m.json", system + history)
    words = [program, "--messages", file, "--tokens=8", "--print=ids"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    note = r'is full; dropped the (\d+) oldest messages, from "message number 0" on'
    dropped = int(re.search(note, done.stderr)[1])
    assert ids_in(done.stdout) == answer(model, tokenizer, system + history[dropped:], 8)
    more = tokenizer.apply_chat_template(
        system + history[dropped - 2 :], add_generation_prompt=True
    )
    assert len(more["input_ids"]) > CONTEXT - 8

    answers, report = converse(program, b"a truth\n" * 20, "--tokens=4")
    assert len(answers) == 20 and 1 <= report.count("dropped the") <= 7


def test_a_line_that_cannot_be_answered_loses_nothing(made):
    _, _, program = made
    expected, _ = converse(program, b"one\ntwo\n", "--tokens=3")
    lines = b"one\ncaf\xe9\n" + b"z " * CONTEXT + b"\ntwo\n"
    answers, report = converse(program, lines, "--tokens=3", status=1)
    assert answers == expected
    assert "is not UTF-8" in report and f"but the context holds {CONTEXT}" in report


def test_messages_as_people_save_them(made):
    _, _, program = made
    clean = run(program, "--tokenize", "--messages", write_json("m.json", turns("a\nb")))
    parts = [{"type": "text", "text": text} for text in "ab"]
    for text in (
        "\ufeff" + json.dumps(turns("a\nb"), indent=2).replace("\n", "\r\n"),
        json.dumps({"model": "any", "messages": turns(parts)}),
        '[{"role": "user", "content": "a\\nb",},]',
    ):
        assert run(program, "--tokenize", "--messages", "-", stdin=text.encode()) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "m.json is not JSON"),
        (b'[\n{"role": user}]', "expected a valid JSON value, on line 2"),
        (b"[]", "must be a list of 1 to"),
        (b'[{"role": "<|end|>", "content": ""}]', "message 1 needs a role"),
        (b'[{"role": "user", "content": "a\\u0000b"}]', "message 1 needs a content"),
        ("[]".encode("utf-16"), "save it as UTF-8"),
        (b" " * 5_000_000, "has more than 4194304 bytes"),
    ],
    ids=range(7),
)
def test_a_bad_file_of_messages_is_named(made, content, message):
    Path("m.json").write_bytes(content)
    assert message in run(made[2], "--messages", "m.json", status=1)


def test_the_text_ends_before_a_stop_string(made):
    flags = [made[2], "--prompt", "It's a truth", "--tokens=60", "--ignore-eos"]
    whole = run(*flags)[:-1]
    for start in range(0, len(whole) - 4, 7):
        stops = [whole[start : start + 4], whole[start + 1 : start + 3] + "\x01"]
        found = run(*flags, *(f"--stop={stop}" for stop in stops))
        assert found == whole[: whole.index(stops[0])] + "\n"
    assert run(*flags, "--stop", whole[-3:] + "\x01") == whole + "\n"
    assert "a stop string is empty" in run(*flags, "--stop=", status=2)


def test_the_repetition_penalty_and_beams_are_those_of_transformers(made):
    model, _, program = made
    for seed in range(6):
        ids = torch.randint(2, 400, (9,), generator=torch.Generator().manual_seed(seed)).tolist()
        plain = continued(model, ids, max_new_tokens=40)
        for name, flag, value in ("repetition_penalty",) * 2 + (0.6,), ("num_beams", "beams", 3):
            words = ["--ids", listed(ids), "--tokens=40", f"--{flag.replace('_', '-')}={value}"]
            expected = continued(model, ids, max_new_tokens=40, **{name: value})
            assert ids_in(run(program, *words)) == expected != plain
    assert "does not go with sampling" in run(
        program, "--ids=1", "--beams=2", "--top-k=3", status=2
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"temperature": 2.0}, {"top_k": 3}, {"top_k": 9}, {"top_p": 0.6}, {"top_p": 0.99}],
    ids=str,
)
def test_min_p_samples_as_transformers_does(options, tmp_path):
    need_component("transformers")
    from transformers import generation

    logits = torch.linspace(0, -15, 40)
    program = generate_with_fixed_logits(tmp_path, None, logits)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    drawn = Counter(
        ids_in(run(program, "--ids=1", "--tokens=4000", "--seed=1", "--min-p=.2", *flags))
    )
    warpers = {
        "temperature": generation.TemperatureLogitsWarper,
        "top_k": generation.TopKLogitsWarper,
        "top_p": generation.TopPLogitsWarper,
        "min_p": generation.MinPLogitsWarper,
    }
    scores = logits[None]
    for name, value in (options | {"min_p": 0.2}).items():
        scores = warpers[name](value)(None, scores)
    expected = scores[0].softmax(0)
    assert set(drawn) == set(expected.nonzero().flatten().tolist())
    assert all(abs(count / 4000 - expected[token]) < 0.03 for token, count in drawn.items())
