"""WordPiece and Unigram against Hugging Face's library, on generated text in many scripts."""

import random
import unicodedata

import pytest

from support.exports import PROSE, small_tokenizer
from support.programs import need_component
from support.task_models import unigram, word_piece
from support.text_driver import Job, Request, Status, TextDriver, said

# Latin to Arabic, India's scripts to Thai, Jamo, punctuation and symbols, kana, Han, Hangul,
# compatibility forms, and emoji.
SCRIPTS = [(1, 0x80), (0x80, 0x700), (0x900, 0xE80), (0x1100, 0x1200), (0x1E00, 0x2800)]
SCRIPTS += [(0x3000, 0x3400), (0x4E00, 0x5000), (0xAC00, 0xAD00), (0xF900, 0xFFFE)]
SCRIPTS += [(0x1D100, 0x1D800), (0x1F1E6, 0x1F650), (0x20000, 0x20100), (0xE0000, 0xE0200)]
PIECES = [*PROSE.split(" "), *PROSE.upper().split(), " ", " ", "  ", "\r\n", "\t", "\u00a0"]
PIECES += ["e\u0301", "\u0307\u0323", "\u200d", "\u2581", "\ufb01\u0301", "\u03a3", "\u0130", "##"]
PIECES += ["</s>", "<unk>", "[SEP]", "[UNK]", "<extra_id_3>", "<mask>", "<|end|>", "a" * 101]


def texts(count):
    chance = random.Random(0)
    yield from (PROSE, "", " ", "a" * 5000, " " * 300 + "x", unicodedata.normalize("NFD", PROSE))
    for _ in range(count):
        pieces = chance.choices(PIECES, k=chance.randrange(12))
        for script in chance.choices(SCRIPTS, k=chance.randrange(6)):
            pieces.append("".join(chr(chance.randrange(*script)) for _ in range(5)))
        chance.shuffle(pieces)
        yield "".join(pieces)


def made_up():
    from tokenizers import Regex
    from tokenizers.normalizers import NFD, NFKC, NFKD, Lowercase, Nmt, Replace, Sequence, Strip
    from tokenizers.normalizers import StripAccents as Accents

    return [
        word_piece(),
        word_piece(lowercase=False, handle_chinese_chars=False),
        word_piece(lowercase=False, strip_accents=True, clean_text=False),
        unigram(Sequence([Nmt(), NFKC(), Replace(Regex(" {2,}"), " "), Strip(left=False)])),
        unigram(Sequence([Replace("##", "'"), NFKD(), Accents(), Lowercase()]), split=False),
        unigram(byte_fallback=True, prepend_scheme="first"),
        unigram(Sequence([NFD(), Strip()]), prepend_scheme="never"),
    ]


def public(*names):
    from transformers import AutoTokenizer

    return [AutoTokenizer.from_pretrained(name) for name in names]


@pytest.fixture(scope="module")
def tokenizers():
    need_component("transformers")
    return [*made_up(), *public("google-t5/t5-small"), small_tokenizer()]


@pytest.fixture(scope="module")
def driver(tokenizers, tmp_path_factory):
    return TextDriver(tmp_path_factory.mktemp("driver"), tokenizers)


def check_tokens(driver, tokenizers, count):
    for index, tokenizer in enumerate(tokenizers):
        tokenizer.backend_tokenizer.no_padding()
        tokenizer.backend_tokenizer.no_truncation()
        answers = driver.ask([Request(Job.TOKENIZE, said(text), index) for text in texts(count)])
        for text, answer in zip(texts(count), answers, strict=True):
            expected = tokenizer.backend_tokenizer.encode(text, add_special_tokens=False).ids
            assert answer.numbers == expected, (index, ascii(text))


def test_the_tokens_are_the_librarys(driver, tokenizers):
    check_tokens(driver, tokenizers, 1500)


def test_tokens_are_written_as_the_library_decodes_them(driver, tokenizers):
    for index, tokenizer in enumerate(tokenizers):
        if "<0x41>" in tokenizer.get_vocab():  # its decoder leaves those as they are spelled
            continue
        for_writing = [tokenizer.encode(f"we {text}") for text in texts(100)]
        requests = [Request(Job.WRITE, said([*map(chr, ids)]), index) for ids in for_writing]
        for ids, answer in zip(for_writing, driver.ask(requests), strict=True):
            assert answer.text == tokenizer.backend_tokenizer.decode(ids), index


def test_plain_text_spells_no_special_token(driver, tokenizers):
    for index, tokenizer in enumerate(tokenizers):
        special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        text = "we " + " ".join(tokenizer.all_special_tokens)
        spelled, usual = driver.ask(
            [Request(Job.TOKENIZE_PLAIN, said(each), index) for each in (text, "we know")]
        )
        assert usual.numbers == tokenizer.encode("we know")
        around = [token for token in usual.numbers if token in special]
        assert [token for token in spelled.numbers if token in special] == around
        assert [token for token in tokenizer.encode(text) if token in special] != around


def test_a_failed_allocation_is_reported(driver, tokenizers):
    for index in 0, 3, 5, 7:
        requests = [
            Request(Job.TOKENIZE, said(PROSE[-40:]), index, failing_allocation=failing)
            for failing in range(60)
        ]
        whole, *others = driver.ask(requests)
        assert others[0].status == Status.TOO_LARGE
        assert all(each.status or each.numbers == whole.numbers for each in others)


@pytest.mark.slow
def test_public_tokenisers(tmp_path):
    need_component("transformers")
    tokenizers = public(
        "sentence-transformers/all-MiniLM-L6-v2",
        "google-bert/bert-base-multilingual-cased",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "google/flan-t5-small",
    )
    check_tokens(TextDriver(tmp_path, tokenizers), tokenizers, 20000)
