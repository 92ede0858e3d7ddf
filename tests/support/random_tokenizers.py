"""Seeded tokenisers, with added tokens and patterns of so few letters that they often meet."""

import json

from support.exports import small_tokenizer

LETTERS = [
    *"aaabbe  _1.\n\u2581\u00a0\u00e9\u00b2\u200d",
    *("e\u0301", "\u0301", "\u0323", "\u212b", "\u00c5", "<|end|>"),
]


def sentence_piece(normalizer, pre_tokenizer):
    """BPE over characters, with tokens for the bytes of those that it lacks."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    trained = small_tokenizer(pre_tokenizers.Metaspace(split=False), every_byte=False)
    model = json.loads(trained.backend_tokenizer.to_str())["model"]
    names = [*model["vocab"], *(f"<0x{byte:02X}>" for byte in range(256))]
    ids, merges = {name: at for at, name in enumerate(names)}, [*map(tuple, model["merges"])]
    made = Tokenizer(models.BPE(ids, merges, unk_token="<|end|>", byte_fallback=True))
    made.normalizer, made.pre_tokenizer = normalizer, pre_tokenizer
    made.decoder = decoders.Sequence([decoders.Replace("\u2581", " "), decoders.ByteFallback()])
    made.add_special_tokens(["<|start|>", "<|end|>"])
    return PreTrainedTokenizerFast(tokenizer_object=made)


def random_text(chance, most):
    return "".join(chance.choices(LETTERS, k=chance.randint(1, most)))


def random_pattern(chance, depth=2):
    def item():
        if depth and chance.random() < 0.2:
            form = chance.choice(["(?:{})", "(?:{})?", "(?={})", "(?!{})"])
            return form.format(random_pattern(chance, depth - 1))
        counts = ["", "", "?", "*", "+", "+", "*+", "++", "{2}", "{2,}", "{1,3}"]
        return chance.choice(["a", "b", "[ab]", "[^a]", r"\s", r"\S", "."]) + chance.choice(counts)

    choices = range(chance.randint(1, 3))
    return "|".join("".join(item() for _ in range(chance.randint(1, 3))) for _ in choices)


def _random_regex(chance):
    from tokenizers import Regex

    try:
        return Regex(random_pattern(chance))
    except Exception as error:  # the library cannot make a bare look-ahead optional
        if "target of repeat operator is invalid" not in str(error):
            raise
        return _random_regex(chance)


def _byte_level(chance):
    from tokenizers import normalizers
    from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

    stages = [ByteLevel(add_prefix_space=chance.random() < 0.3, use_regex=chance.random() < 0.2)]
    if chance.random() < 0.8:
        drops_gaps = chance.random() < 0.3
        behavior = "removed" if drops_gaps else "isolated"
        stages.insert(0, Split(_random_regex(chance), behavior, invert=drops_gaps))
    normalizer = chance.choice([None, normalizers.NFC()])
    made = small_tokenizer(None, normalizer, ignore_merges=chance.random() < 0.5)
    made.backend_tokenizer.pre_tokenizer = Sequence(stages)
    return made


def _sentence_piece(chance):
    from tokenizers.normalizers import Prepend, Replace, Sequence
    from tokenizers.pre_tokenizers import Metaspace

    if chance.random() < 0.5:
        scheme = chance.choice(["first", "always", "never"])
        return sentence_piece(None, Metaspace(prepend_scheme=scheme, split=chance.random() < 0.5))
    stages = [Prepend("\u2581"), Replace(" ", "\u2581")]
    return sentence_piece(Sequence(stages[chance.randrange(2) :]), None)


def random_tokenizer(chance):
    from tokenizers import AddedToken

    made = _byte_level(chance) if chance.random() < 0.6 else _sentence_piece(chance)
    flags = ("single_word", "lstrip", "rstrip", "special", "normalized")
    texts = {random_text(chance, 3) for _ in range(chance.randrange(12))}
    normalizer, sought = made.backend_tokenizer.normalizer, set()
    for text in sorted(texts - made.get_added_vocab().keys()):
        options = {flag: chance.random() < 0.4 for flag in flags}
        if normalizer and options["normalized"]:
            # Of two that become the same text the library finds either, from run to run.
            if (normal := normalizer.normalize_str(text)) in sought:
                continue
            sought.add(normal)
        made.add_tokens([AddedToken(text, **options)], special_tokens=options["special"])
    made.split_special_tokens = chance.random() < 0.3
    return made
