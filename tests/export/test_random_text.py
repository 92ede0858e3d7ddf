"""Generated tokenisers, texts and bytes, under the sanitisers and against their references."""

import random

import pytest

from support.exports import small_tokenizer
from support.programs import need_component
from support.random_tokenizers import random_text, random_tokenizer
from support.text_driver import Job, Request, TextDriver, said

RUN = 200_000
# Each takes minutes if a run is read again at each of its characters.
LONG_TEXTS = {
    "marks": "a" + "\u0301" * (RUN // 2) + "\u0316" * (RUN // 2),
    "one word": "ab" * (RUN // 2),
    "no match": "A" * RUN,
    "two loops": "1" * RUN,
    "spaces": "\t" * RUN,
}


def random_tokenizers(seed, count):
    need_component("transformers")
    chance = random.Random(seed)
    return [random_tokenizer(chance) for _ in range(count)]


@pytest.fixture(scope="module")
def tokenizers():
    return random_tokenizers(0, 40)


@pytest.fixture(scope="module")
def backtracking(tokenizers):
    from tokenizers import AddedToken, Regex, normalizers
    from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

    words = Split(Regex(r"\p{Lu}*[a-z]+|\d*\d+\."), "isolated")
    made = small_tokenizer(Sequence([words, ByteLevel(False, use_regex=False)]), normalizers.NFC())
    made.add_tokens([AddedToken("\t", rstrip=True), *(f"AA{number}" for number in range(2000))])
    return made


@pytest.fixture(scope="module")
def driver(tokenizers, backtracking, tmp_path_factory):
    return TextDriver(tmp_path_factory.mktemp("texts"), [*tokenizers, backtracking])


def check_texts(driver, tokenizers, count):
    chance = random.Random(0)
    cases = [(at, random_text(chance, 24)) for at in range(len(tokenizers)) for _ in range(count)]
    answers = driver.ask([Request(Job.TOKENIZE, said(text), at) for at, text in cases])
    wrong, compared = [], 0
    for (at, text), answer in zip(cases, answers, strict=True):
        try:
            expected = tokenizers[at].encode(text, add_special_tokens=False)
        except BaseException as error:  # it panics on some tokens among another's spaces
            if "AddedVocabulary bad split" not in str(error):
                raise
            continue
        compared += 1
        if answer.numbers != expected:
            wrong.append((at, text, expected, answer.numbers))
    assert not wrong and compared > 0.95 * len(cases)


def test_random_tokenisers(driver, tokenizers):
    check_texts(driver, tokenizers, 150)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 4))
def test_many_random_tokenisers(seed, tmp_path):
    tokenizers = random_tokenizers(seed, 300)
    check_texts(TextDriver(tmp_path, tokenizers), tokenizers, 150)


@pytest.mark.parametrize("name", LONG_TEXTS)
def test_a_long_run_loses_nothing(driver, tokenizers, backtracking, name):
    """The library is itself quadratic on some of these, so the tokens are only decoded."""
    text = LONG_TEXTS[name]
    (answer,) = driver.ask([Request(Job.TOKENIZE, said(text), len(tokenizers))])
    expected = backtracking.backend_tokenizer.normalizer.normalize_str(text)
    assert backtracking.decode(answer.numbers) == expected


def test_any_characters_are_normalised_as_in_the_library(driver, tokenizers, backtracking):
    chance = random.Random(0)
    blocks = [(0x41, 0x7B), (0x300, 0x370), (0x591, 0x5C8), (0x900, 0xE00), (0xF70, 0xF85)]
    blocks += [(0x1100, 0x1200), (0x1E00, 0x2000), (0xAC00, 0xAC40), (0x1D15E, 0x1D1C1)]
    texts = [
        "".join(chr(chance.randrange(*block)) for block in chance.choices(blocks, k=3) * 8)
        for _ in range(1000)
    ]
    answers = driver.ask([Request(Job.TOKENIZE, said(text), len(tokenizers)) for text in texts])
    assert [answer.numbers for answer in answers] == backtracking(texts)["input_ids"]


def test_any_bytes_are_read_as_python_reads_them(driver):
    chance = random.Random(0)
    edges = b"\x00a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    samples = [bytes(chance.choices(edges, k=chance.randrange(6))) for _ in range(20_000)]
    answers = driver.ask([Request(Job.DECODE_UTF8, said(s.decode("latin-1"))) for s in samples])
    for sample, answer in zip(samples, answers, strict=True):
        try:
            good = len(sample.decode().encode())
        except UnicodeDecodeError as error:
            good = error.start
        assert (answer.status, answer.text) == (good, sample[:good].decode())
