"""Our exported language model against llama.cpp: beats, bytes fetched, and perplexity."""

import functools
import math
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..counting import LINE_BYTES, Run, count_program, emulator_command
from ..machine import VLEN, execute
from ..peers.llama import FORMATS, Llama
from ..problem import Array
from ..results import BenchError, Figure, Table

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = Path(__file__).with_name("text.txt")
PROMPT, CONTEXT, SCORED = 64, 33, 512
TOKEN_TARGETS = {"f16": 40e6, "int8": 45e6, "int4": 45e6}
PROMPT_TARGET = 25e6
LIKELY = 5  # rounded weights may reorder so many of the likeliest tokens


@functools.cache
def _text() -> tuple[list[int], Array]:
    """Its tokens, and eager torch's log-probabilities in f32 for what follows each."""
    try:
        from transformers import AutoModelForCausalLM, AutoTokenizer
    except ModuleNotFoundError:
        raise BenchError("it needs `triton-riscv bootstrap --with transformers`") from None
    import torch

    ids = AutoTokenizer.from_pretrained(MODEL).encode(TEXT.read_text("utf-8"))[:SCORED]
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    with torch.no_grad():
        return ids, model(torch.tensor([ids])).logits[0].log_softmax(1).numpy()


def check_choice(whose: str, token: int, scores: Array) -> None:
    """A count is worth nothing if the program computes nonsense."""
    if (rank := int((scores > scores[token]).sum()) + 1) > LIKELY:
        raise BenchError(f"{whose} chose the token {token}, which eager torch ranks {rank}")


def _generate(models: Path, weights: str, length: int, *, host: bool = False) -> list[object]:
    """The command, with that many of the text's tokens as its prompt."""
    folder = models / f"smol-{weights}{'-host' if host else ''}"
    if not (folder / "generate").exists():
        export = [sys.executable, "-m", "triton_riscv_bootstrap", "export", MODEL, "-o", folder]
        execute(*export, "--weights", weights, *(["--host"] if host else []))
    ids = ",".join(map(str, _text()[0][:length]))
    return [*([] if host else emulator_command()), folder / "generate", "--threads=1", "--ids", ids]


def _ours(models: Path, weights: str, length: int, tokens: int, *, misses: bool = False) -> Run:
    """A lap for each token; the first includes start-up and the prompt."""
    command = [*_generate(models, weights, length), "--ignore-eos", "--tokens", tokens]
    run = count_program(command, misses=misses)
    if len(run.laps) <= tokens:
        raise BenchError("generate did not write each token as it came")
    if tokens:
        check_choice("generate", int(run.output.split(",")[0]), _text()[1][length - 1])
    return run


def _theirs(llama: Llama, weights: str) -> tuple[int, int]:
    """The beats of the prompt, and of a decoded token."""
    ids, scores = _text()
    counts = llama.count(weights, ids[:PROMPT], CONTEXT, misses=False)
    for token, length in zip(counts.likeliest, (PROMPT, CONTEXT), strict=True):
        check_choice("llama.cpp", token, scores[length - 1])
    return counts.prompt.beats, counts.token.beats


def _table(what: str, unit: str, method: Callable[[str], Figure], formats: Sequence[str]) -> Table:
    _text()  # which prints as it loads
    table = Table(f"SmolLM2-135M over llama.cpp: {what}", (unit, "llama.cpp"))
    for weights in formats:
        table.measure(weights, method, weights)
    return table


def decode(formats: Sequence[str], models: Path, *, misses: bool) -> list[Table]:
    llama = Llama(MODEL)

    def token(weights: str) -> Figure:
        ours = _ours(models, weights, CONTEXT - 1, 2).laps[1]
        return Figure(ours.beats, _theirs(llama, weights)[1])

    def fetched(weights: str) -> Figure:
        # What follows a first token alone is too fragile for four bits to be checked by.
        ours = _ours(models, weights, 2, 2, misses=True).laps[1]
        theirs = llama.count(weights, _text()[0][:2], 2, misses=True).token
        assert ours.l2_misses and theirs.l2_misses
        return Figure(LINE_BYTES * ours.l2_misses, LINE_BYTES * theirs.l2_misses)

    beats = _table(f"a decoded token at context {CONTEXT}, VLEN {VLEN}", "beats", token, formats)
    for weights in formats:
        beats.aim_at_beats(weights, TOKEN_TARGETS[weights])
    if not misses:
        return [beats]
    traffic = _table("what a decoded token fetches from memory", "bytes", fetched, formats)
    traffic.aim("worst", max, 1.1)
    return [beats, traffic]


def prefill(formats: Sequence[str], models: Path) -> list[Table]:
    llama = Llama(MODEL)

    def prompt(weights: str) -> Figure:
        with_prompt, start_up = (_ours(models, weights, PROMPT, n).laps[0].beats for n in (1, 0))
        return Figure((with_prompt - start_up) // PROMPT, _theirs(llama, weights)[0] // PROMPT)

    table = _table(f"each token of a prompt of {PROMPT}, VLEN {VLEN}", "beats", prompt, formats)
    for weights in formats:
        table.aim_at_beats(weights, PROMPT_TARGET)
    return [table]


def perplexity_of(scores: str, ids: Sequence[int]) -> float:
    """From a line "ID LOG_PROBABILITY" for each token but the first."""
    rows = [line.split() for line in scores.splitlines() if line[:1].isdigit()]
    if [int(row[0]) for row in rows] != list(ids[1:]):
        raise BenchError("the tokens that were scored are not the text's")
    return math.exp(-statistics.fmean(float(row[1]) for row in rows))


def perplexity(formats: Sequence[str], models: Path) -> list[Table]:
    llama, (ids, scores) = Llama(MODEL), _text()
    exact = math.exp(-scores[np.arange(len(ids) - 1), ids[1:]].mean())

    def compare(weights: str) -> Figure:
        command = _generate(models, weights, len(ids), host=True)
        ours = perplexity_of(execute(*command, "--score"), ids)
        theirs = perplexity_of(llama.score(weights, ids), ids)
        return Figure(ours, theirs, {"note": f"theirs is {FORMATS[weights].upper()}"})

    table = _table(f"perplexity on {len(ids)} tokens, on this CPU", "perplexity", compare, formats)
    table.add_goal("eager torch in f32", exact, None)
    if int8 := table.figures.get("int8"):
        table.add_goal("int8 over f32", int8.measured / exact, 1.02)
    table.aim("int4 over Q4_0", max, 1, workloads=["int4"])
    return [table]
