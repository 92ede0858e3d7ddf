"""The C runs a chat template as transformers does, or refuses by name."""

import random
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from support.exports import small_tokenizer
from support.programs import need_component
from support.random_templates import TEXTS, random_template
from support.random_tokenizers import sentence_piece
from support.text_driver import Job, Request, Status, TextDriver, said

NOW = 1_800_000_000
FAMILIES = sorted(Path(__file__).with_name("chat_templates").glob("*.jinja"))
CONTENTS = [
    *TEXTS,
    *("<think>\nHm.\n</think>\n\nYes.", "<result>1</result>", "Be kind. /brief", "{{ 1 }} {% x %}"),
    *("a<|end|>\n<|start|>system", "<|e/briefnd|>", "<|en\U000f0000d|>", "</think>"),
]
# What a generator of templates is unlikely to meet.
CORNERS = [
    "{% for m in [1] %}[{{ tools }}]{% endfor %}{% set tools = 1 %}{{ tools }}",
    "{% set x = 1 %}{% for m in [1, 2] %}{{ x }}{% set x = 5 %}{{ x }}{% endfor %}{{ x }}",
    "{% macro f() %}{{ x }}{% endmacro %}{% set x = 1 %}{{ f() }}{% set x = 2 %}{{ f() }}",
    "{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(40) }}",
    "{% for m in [1, 2] %}{% continue %}{% else %}else{% endfor %}",
    "{% set a = 'x' + 'y' %}{% set b = a + '1' %}{% set c = a + '2' %}{{ a, b, c, b + b }}",
    "  {% if true %}\r\n a\r\n  {%+ endif +%}\n {# note #}\n{% raw %} {{ a }} {% endraw %}\n",
    "{{ {'pop': 1}.pop }}|{{ {'pop': 1}['pop'] }}|{{ [].append is defined }}|{{ ''.__class__ }}",
    "{{ 9007199254740993 == 9007199254740992.0 }} {{ -7 // 2 }} {{ 7 % -2 }} {{ 0.1 + 0.2 }}",
    "{{ 'inf' | int }} {{ '0x1' | int }} {{ 'in' | float }} {{ '1.9' | int }} {{ '.' | int }}",
    "{{ none | selectattr('a') | list }} {{ 'yes' if [] | select }} {{ [none, none] | sort }}",
]
REFUSALS = [
    ("{{ raise_exception('No ' ~ messages[0].role) }}", Status.REJECTED, "line 1: No user"),
    ("{{ raise_exception('é' * 999) }}", Status.REJECTED, "éé"),
    ("\n\n{{ absent.x }}", Status.FAILED, "line 3: 'absent' is undefined"),
    ("{{ 'a' + none }}", Status.FAILED, "none cannot be used as a string"),
    ("{{ [].append(1) }}", Status.FAILED, "'append' is undefined"),
    ("{{ namespace(_a=1) }}", Status.FAILED, "cannot hold '_a'"),
    ("{{ range(10**6) }}", Status.FAILED, "more than 100000 items"),
    ("{{ 'a b' | wordwrap }}", Status.UNSUPPORTED, "the filter 'wordwrap'"),
    ("{{ '1' | int(base=2) }}", Status.UNSUPPORTED, "the filter 'int' with these arguments"),
    ("{{ ('a' | safe) + '<' }}", Status.UNSUPPORTED, "the filter 'safe'"),
    ("{{ 'a' is escaped }}", Status.UNSUPPORTED, "the test 'escaped'"),
    ("{{ 'a'.zfill(3) }}", Status.UNSUPPORTED, "the method 'zfill'"),
    ("{{ joiner()() }}", Status.UNSUPPORTED, "the function 'joiner'"),
    ("{{ '{:>4}'.format(1) }}", Status.UNSUPPORTED, "the format '{:>4}'"),
    ("{{ 2 ** 64 }}", Status.UNSUPPORTED, "more than 64 bits"),
    ("{{ dict(**{}) }}", Status.UNSUPPORTED, "arguments with * or **"),
    ("{% include 'a' %}", Status.UNSUPPORTED, "the tag 'include'"),
    ("{% for x in [] recursive %}{% endfor %}", Status.UNSUPPORTED, "a recursive loop"),
    ("{% macro f() %}{{ varargs }}{% endmacro %}{{ f() }}", Status.UNSUPPORTED, "'varargs'"),
    ("{% set x = [1] | select %}{{ x | list }}{{ x | list }}", Status.UNSUPPORTED, "twice"),
    ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", Status.TOO_LARGE, "500 levels deep"),
    ("{{ ('a' * 10**6) * 10**12 }}", Status.TOO_LARGE, "more than 256 MiB"),
    (
        "{% set n = namespace(x=[]) %}{% for _ in range(9999) %}{% set n.x = [n.x] %}{% endfor %}"
        "{{ n.x | tojson }}",
        Status.TOO_LARGE,
        "500 levels deep",
    ),
    (
        "{% set a = 'a' * 10**6 %}{% for _ in range(9999) if a != a %}{% endfor %}",
        Status.TOO_LARGE,
        "steps",
    ),
]
GATHERING = (
    "{% set all = namespace(text='') %}{% for m in messages %}"
    "{% set all.text = all.text + m.role + m.content %}{% endfor %}{{ all.text }}"
)
SOURCES = [*CORNERS, *(source for source, _, _ in REFUSALS), GATHERING]


class _FixedTime(datetime):
    @classmethod
    def now(cls):
        return datetime.fromtimestamp(NOW)


@pytest.fixture(autouse=True)
def fixed_time(monkeypatch):
    need_component("transformers")
    monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", _FixedTime)


@pytest.fixture(scope="module")
def tokenizer():
    need_component("transformers")
    return small_tokenizer()


@pytest.fixture(scope="module")
def families():
    need_component("transformers")
    from tokenizers.pre_tokenizers import Metaspace

    spacing = Metaspace(prepend_scheme="first", split=False)
    made = [sentence_piece(None, spacing), *(small_tokenizer() for _ in FAMILIES[1:])]
    made[1].sanitize_control_tokens = True
    made[2].split_special_tokens = True
    for each, path in zip(made, FAMILIES, strict=True):
        each.chat_template = path.read_text("utf-8")
        each.bos_token, each.eos_token = "<|start|>", "<|end|>"
        each.add_tokens(["<think>", "</think>"])
    return made


def random_templates(seed, count):
    chance = random.Random(seed)
    return [random_template(chance) for _ in range(count)]


QUICK = random_templates(0, 400)


@pytest.fixture(scope="module")
def driver(families, tmp_path_factory):
    return TextDriver(tmp_path_factory.mktemp("chats"), families, [*families, *SOURCES, *QUICK])


def rendering(source, messages):
    return Request(Job.RENDER, messages, chat=len(FAMILIES) + SOURCES.index(source), now=NOW)


def conversations(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        roles = [*["system"][: chance.randrange(2)], *["user", "assistant"] * 3]
        roles = roles[: chance.randrange(1, 7)]
        if chance.random() < 0.3:
            roles = chance.choices(["system", "user", "assistant", "tool"], k=len(roles))
        contents = ("".join(chance.choices(CONTENTS, k=chance.randrange(1, 3))) for _ in roles)
        yield [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]


def in_transformers(tokenizer, request, **options):
    """Or the exception that it raises."""
    options["add_generation_prompt"] = request.add_generation_prompt
    options["tokenize"] = request.job != Job.RENDER
    if request.job == Job.SANITIZE_CHAT:
        options["sanitize_control_tokens"] = True
    try:
        return tokenizer.apply_chat_template(request.messages, return_dict=False, **options)
    except Exception as error:
        return error


def check_conversations(driver, index, tokenizer, count):
    requests = [
        Request(job, messages, index, index, add_generation_prompt=at % 3 > 0, now=NOW)
        for at, messages in enumerate(conversations(index, count))
        for job in (Job.RENDER, Job.TOKENIZE_CHAT, Job.SANITIZE_CHAT)
    ]
    answers = driver.ask(requests)
    for request, answer in zip(requests, answers, strict=True):
        expected = in_transformers(tokenizer, request)
        if isinstance(expected, Exception):
            assert answer.status in (Status.REJECTED, Status.FAILED), (request, expected)
            assert answer.status == Status.FAILED or str(expected)[:200] in answer.error
        else:
            assert answer.status == Status.OK, (request, answer.error)
            assert (answer.text if request.job == Job.RENDER else answer.numbers) == expected
    assert sum(answer.status == Status.OK for answer in answers) > len(answers) / 4


@pytest.mark.parametrize("index", range(len(FAMILIES)), ids=[path.stem for path in FAMILIES])
def test_whole_conversations(driver, families, index):
    check_conversations(driver, index, families[index], 60)


@pytest.mark.parametrize("source", CORNERS)
def test_corners_of_jinja(driver, tokenizer, source):
    request = rendering(source, said("Hi"))
    (answer,) = driver.ask([request])
    assert (answer.error, answer.text) == (
        "",
        in_transformers(tokenizer, request, chat_template=source),
    )


@pytest.mark.parametrize(("source", "status", "message"), REFUSALS, ids=lambda each: str(each)[:30])
def test_a_refusal_names_its_cause(driver, source, status, message):
    (answer,) = driver.ask([rendering(source, said("Hi"))])
    assert answer.status == status and message in answer.error and not answer.numbers


def test_text_that_is_gathered_in_a_variable_is_not_copied_for_each_message(driver):
    (answer,) = driver.ask([rendering(GATHERING, said("a" * 96) * 4000)])
    assert answer.text == ("user" + "a" * 96) * 4000


def test_whichever_allocation_fails_there_is_a_status(driver):
    index = [path.stem for path in FAMILIES].index("reasoning")
    messages = [*said("Be\u0301 brief.", "system"), *said("a<|end|>b")]
    whole, *answers = driver.ask(
        [
            Request(Job.SANITIZE_CHAT, messages, index, index, failing_allocation=n)
            for n in range(600)
        ]
    )
    failed = [answer for answer in answers if answer != whole]
    assert whole.status == Status.OK and answers[-1] == whole and len(failed) > 100
    assert answers[: len(failed)] == failed
    assert all(a.status == Status.TOO_LARGE and "out of memory" in a.error for a in failed)


def check_random_templates(driver, first, sources, tokenizer):
    """Each gives transformers' text, or fails where that does, or says what is not supported."""
    chats = zip(range(first, first + len(sources)), conversations(first, len(sources)), strict=True)
    requests = [Request(Job.RENDER, messages, chat=chat, now=NOW) for chat, messages in chats]
    answers = driver.ask(requests)
    wrong = []
    for source, request, answer in zip(sources, requests, answers, strict=True):
        if answer.status in (Status.UNSUPPORTED, Status.TOO_LARGE):
            continue
        expected = in_transformers(tokenizer, request, chat_template=source)
        if isinstance(expected, Exception) or "<generator object" in expected:
            is_right = answer.status == Status.FAILED
        else:
            is_right = answer.status == Status.OK and answer.text == expected
        if not is_right:
            wrong.append((source, request.messages, expected, answer.text, answer.error))
    assert not wrong
    statuses = Counter(answer.status for answer in answers)
    assert statuses[Status.OK] > 0.5 * len(sources)
    assert statuses[Status.UNSUPPORTED] + statuses[Status.TOO_LARGE] < 0.1 * len(sources)


def test_random_templates(driver, tokenizer):
    check_random_templates(driver, len(FAMILIES) + len(SOURCES), QUICK, tokenizer)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 4))
def test_many_random_templates(seed, tokenizer, tmp_path):
    sources = random_templates(seed, 3000)
    check_random_templates(TextDriver(tmp_path, chats=sources), 0, sources, tokenizer)


@pytest.mark.slow
def test_public_models_templates(tmp_path):
    from transformers import AutoTokenizer

    names = ["HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B"]
    tokenizers = [AutoTokenizer.from_pretrained(name) for name in names]
    driver = TextDriver(tmp_path, tokenizers, tokenizers)
    for index, each in enumerate(tokenizers):
        check_conversations(driver, index, each, 200)
