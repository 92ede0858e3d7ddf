"""Unicode's tables. A tokeniser's are Hugging Face's, whose version of Unicode is not Python's."""

import functools
import unicodedata
from collections.abc import Callable
from itertools import filterfalse

import numpy as np
from tokenizers import Regex, normalizers, pre_tokenizers

# In the planes that are empty or private, the first code point stands for those that follow it.
_CODES = (
    *(*range(0xD800), *range(0xE000, 0x40001), *range(0xE0000, 0xE1001)),
    *(0xF0000, 0xFFFFE, 0x100000, 0x10FFFE),
)
_CHARACTERS = "".join(map(chr, _CODES))
_FIRST_CLASS, _LAST_CLASS = "\u0334", "\u0345"  # marks of the combining classes 1 and 240

Rows = list[tuple[int, ...]]


def _all_but(others: str) -> list[int]:
    """A set, as the code points at which membership changes."""
    codes = np.array(_CODES)
    is_member = ~np.isin(codes, np.frombuffer(others.encode("utf-32-le"), "<u4"))
    return list(codes[np.diff(is_member, prepend=False)])


def _those_that(holds: Callable[[str], bool]) -> list[int]:
    return _all_but("".join(filterfalse(holds, _CHARACTERS)))


@functools.cache
def matching(pattern: str) -> list[int]:
    """The characters that a pattern for one matches."""
    return _all_but(normalizers.Replace(Regex(f"(?:{pattern})+"), "").normalize_str(_CHARACTERS))


@functools.cache
def digits() -> list[int]:
    runs = pre_tokenizers.Digits().pre_tokenize_str(_CHARACTERS)
    return _all_but("".join(run for run, _ in runs[::2]))


@functools.cache
def word_characters() -> list[int]:
    """Those that must not touch a whole-word token. That search has a `\\w` of its own."""
    split = pre_tokenizers.Whitespace().pre_tokenize_str
    words = (run for run, _ in split(_CHARACTERS) if len(split(f"a{run[0]}")[0][0]) == 2)
    members = set("".join(words))
    return _those_that(members.__contains__)


@functools.cache
def bert_separators() -> tuple[list[int], list[int]]:
    """The punctuation that BERT's pre-tokeniser isolates, and what is neither that nor a space."""
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    pieces = {character: len(split(f"a{character}a")) for character in _CHARACTERS}
    return _those_that(lambda each: pieces[each] == 3), _those_that(lambda each: pieces[each] == 1)


@functools.cache
def changes(normalizer: str, *options: bool) -> tuple[list[int], list[int], dict[str, str]]:
    """What that normaliser does to each character alone: drops it, pads it, or gives a text."""
    normalize = getattr(normalizers, normalizer)(*options).normalize_str
    results = {each: result for each in _CHARACTERS if (result := normalize(each)) != each}
    dropped = _those_that(lambda each: results.get(each) == "")
    padded = _those_that(lambda each: results.get(each) == f" {each} ")
    return (
        dropped,
        padded,
        {old: new for old, new in results.items() if new not in ("", f" {old} ")},
    )


@functools.cache
def normal_form() -> tuple[Rows, Rows]:
    """Combining classes and compositions. Python names the candidates, and the library decides."""
    decompose, compose = normalizers.NFD().normalize_str, normalizers.NFC().normalize_str
    classes: Rows = []
    compositions: Rows = []
    for character in _CHARACTERS:
        if not unicodedata.is_normalized("NFD", character):
            parts = decompose(character)
            if parts != character and compose(parts) == character:
                compositions.append((*_pair(character, parts), ord(character)))
        elif combining := unicodedata.combining(character):
            probe = _LAST_CLASS + character + _FIRST_CLASS
            if decompose(probe) != probe:  # a mark that it does not know keeps those two apart
                classes.append((ord(character), combining))
    return classes, sorted(compositions)


def _pair(character: str, parts: str) -> tuple[int, ...]:
    """Python lists no pair for a syllable of Hangul."""
    listed = tuple(int(code, 16) for code in unicodedata.decomposition(character).split())
    if len(listed) == 2:
        return listed
    return ord(unicodedata.normalize("NFC", parts[:-1])), ord(parts[-1])


@functools.cache
def python_tables() -> dict[str, list[int] | Rows]:
    """The fields of `struct character_tables`: a chat template's strings are Python's."""
    return {
        "spaces": _those_that(str.isspace),
        "digits": _those_that(str.isdigit),
        "letters": _those_that(str.isalpha),
        "alphanumerics": _those_that(str.isalnum),
        "printable": _those_that(str.isprintable),
        "cased": _those_that(lambda character: character.islower() or character.istitle()),
        "case_ignorable": _those_that(_is_case_ignorable),
        "lower_case": _case_mapping(str.lower),
        "upper_case": _case_mapping(str.upper),
        "title_case": _case_mapping(str.title),
    }


def _is_case_ignorable(character: str) -> bool:
    """Python shows this only in its choice of a final sigma, which looks past such a character."""
    return f"A{character}\u03a3".lower()[-1] != f"1{character}\u03a3".lower()[-1]


def _case_mapping(change: Callable[[str], str]) -> Rows:
    changed = (character for character in _CHARACTERS if change(character) != character)
    return [(*map(ord, character + change(character).ljust(3, "\0")),) for character in changed]
