"""How far an int4 export's next token is from f32's, beside llama.cpp's formats of four bits.

Both sides run as x86-64 code. Ours takes a token at a time, as it does when it writes.
"""

import functools
import gzip
import re
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..peers.llama import Llama
from ..peers.roots import install
from ..results import Figure, Table
from .language import MODEL, exported, passes_program

MODELS = {"SmolLM2-135M": MODEL, "GPT-2": "openai-community/gpt2"}
_THEIRS = ("q4_0", "q4_k_m", "iq4_nl")
_TEXTS, _LENGTH, _AFTER_A_WORD = 40, 256, 4
_WORDS = (
    "The Hello Once What In I Paris Water Dear Yes My A When How Today If We Why Science Music "
    "Dogs Python Love He She It There Please Good After Every One"
)
_SEED = 2027  # not the calibration's
_GOALS = {"sampled": 0.14, "after one word": 0.25}


def _texts(model: Any, tokenizer: Any) -> dict[str, list[list[int]]]:
    import torch

    def sampled(starts: list[int], length: int) -> list[list[int]]:
        tokens, cache = torch.tensor(starts)[:, None], None
        for _ in range(length - 1):
            result = model(tokens[:, -1:], cache=cache, use_cache=True)
            chosen = torch.multinomial(result.logits[:, -1].softmax(1), 1)
            tokens, cache = torch.cat([tokens, chosen], 1), result.cache
        return [*tokens.tolist()]

    torch.manual_seed(_SEED)
    words = [tokenizer.encode(word)[0] for word in _WORDS.split()]
    file = install("public-text")["public-text"] / "usr/share/doc/debian/FAQ/debian-faq.en.txt.gz"
    paragraphs = gzip.decompress(file.read_bytes()).decode().split("\n\n")
    prose = "\n\n".join(" ".join(each.split()) for each in paragraphs if re.search(r"\w\.$", each))
    public = torch.tensor(tokenizer.encode(prose, verbose=False)[: _TEXTS * _LENGTH])
    return {
        "sampled": sampled((2 * words)[:_TEXTS], _LENGTH),
        "Debian's FAQ": public.view(_TEXTS, _LENGTH).tolist(),
        "after one word": sampled(2 * words, _AFTER_A_WORD),
    }


def _divergences(
    model: Any, texts: Sequence[list[int]], commands: dict[str, Callable[[], list[object]]]
) -> dict[str, float]:
    """In millinats. A command takes tokens, and writes the logits after each."""
    import torch

    totals = dict.fromkeys(commands, 0.0)
    for ids in texts:
        expected = model(torch.tensor([ids])).logits[0].log_softmax(1)
        for name, command in commands.items():
            written = subprocess.check_output([str(word) for word in (*command(), *ids)])
            found = torch.frombuffer(bytearray(written), dtype=torch.float32).view_as(expected)
            difference = expected - found.log_softmax(1)
            totals[name] += 1000 * float((expected.exp() * difference).sum(1).mean()) / len(texts)
    return totals


def _table(name: str, models: Path) -> Table:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = MODELS[name]
    model = AutoModelForCausalLM.from_pretrained(source, dtype="float32")
    folder, llama = exported(models, "int4", host=True, model=source).parent, Llama(source)
    ours = [passes_program(folder, host=True), folder / "weights.bin", "logits"]
    commands = {"ours": lambda: ours} | {
        each: functools.partial(llama.logits_command, each) for each in _THEIRS
    }
    table = Table(f"{name}: mean KL divergence from f32, in millinats", ("ours", "llama.cpp"))
    with torch.no_grad():
        for kind, texts in _texts(model, AutoTokenizer.from_pretrained(source)).items():
            found = _divergences(model, texts, commands)
            for theirs in _THEIRS:
                table.add(f"{kind}, {theirs.upper()}", Figure(found["ours"], found[theirs]))
            if source == MODEL and kind in _GOALS:
                table.add_goal(f"{kind}, in nats,", found["ours"] / 1000, _GOALS[kind])
    return table


def against_llama(models: Path) -> list[Table]:
    return [_table(name, models) for name in MODELS]
