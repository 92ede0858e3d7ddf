"""Our exported language model against llama.cpp: cycles, bytes fetched, and perplexity."""

import functools
import math
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..counting import LINE_BYTES, Count, Run, count_program, emulator_command
from ..machine import execute, modelled_core, modelled_mcpu, settings
from ..peers.llama import FORMATS, Counts, Llama
from ..problem import Array
from ..results import BenchError, Figure, Table

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = Path(__file__).with_name("text.txt")
PROMPT, CONTEXT, SCORED = 64, 33, 512
LIKELY = 5  # rounded weights may reorder so many of the likeliest tokens


@functools.cache
def text() -> tuple[list[int], Array]:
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


def exported(models: Path, weights: str, *, host: bool = False, model: str = MODEL) -> Path:
    folder = models / f"{model.partition('/')[2]}-{weights}{'-host' if host else ''}"
    if not (folder / "generate").exists():
        export = [sys.executable, "-m", "triton_riscv_bootstrap", "export", model, "-o", folder]
        with settings(mcpu=modelled_mcpu()):
            execute(*export, "--weights", weights, *(["--host"] if host else []))
    return folder / "generate"


def passes_program(folder: Path, *, host: bool) -> Path:
    """passes.c, with that export's library."""
    from triton_riscv.export.machine import Machine

    machine, program = Machine(None, None, host=host), folder.with_name(f"{folder.name}-passes")
    inputs = Path(__file__).with_name("passes.c"), f"-I{folder}", folder / "libmodel.a"
    execute(*machine.cc, *inputs, *machine.link_flags, "-lm", "-o", program)
    return program


def _generate(models: Path, weights: str, length: int, *, host: bool = False) -> list[object]:
    """The command, with that many of the text's tokens as its prompt."""
    ids = ",".join(map(str, text()[0][:length]))
    emulator = [] if host else emulator_command(modelled_core())
    return [*emulator, exported(models, weights, host=host), "--threads=1", "--ids", ids]


@functools.cache
def _ours(models: Path, weights: str, length: int, tokens: int) -> Run:
    """A lap for each token; the first includes start-up and the prompt."""
    command = [*_generate(models, weights, length), "--ignore-eos", "--tokens", tokens]
    run = count_program(command, modelled_core())
    if len(run.laps) <= tokens:
        raise BenchError("generate did not write each token as it came")
    if tokens:
        check_choice("generate", int(run.output.split(",")[0]), text()[1][length - 1])
    return run


def _theirs(llama: Llama, weights: str) -> Counts:
    ids, scores = text()
    counts = llama.count(weights, ids[:PROMPT], CONTEXT)
    for token, length in zip(counts.likeliest, (PROMPT, CONTEXT), strict=True):
        check_choice("llama.cpp", token, scores[length - 1])
    return counts


def _table(what: str, unit: str, method: Callable[[str], Figure], formats: Sequence[str]) -> Table:
    text()  # which prints as it loads
    table = Table(f"SmolLM2-135M over llama.cpp: {what}", (unit, "llama.cpp"))
    for weights in formats:
        table.measure(weights, method, weights)
    return table


def decode(formats: Sequence[str], models: Path) -> list[Table]:
    llama = Llama(MODEL)

    def both(weights: str) -> tuple[Count, Count]:
        return _ours(models, weights, CONTEXT - 1, 2).laps[1], _theirs(llama, weights).token

    def token(weights: str) -> Figure:
        ours, theirs = both(weights)
        return Figure(ours.cycles, theirs.cycles)

    def fetched(weights: str) -> Figure:
        ours, theirs = both(weights)
        assert ours.l2_misses and theirs.l2_misses
        return Figure(LINE_BYTES * ours.l2_misses, LINE_BYTES * theirs.l2_misses)

    what = f"a decoded token at context {CONTEXT}, on a modelled {modelled_core().name}"
    cycles = _table(what, "cycles", token, formats)
    traffic = _table("what it fetches from memory", "bytes", fetched, formats)
    traffic.aim("worst", max, 1.1)
    return [cycles, traffic]


def prefill(formats: Sequence[str], models: Path) -> list[Table]:
    llama = Llama(MODEL)

    def prompt(weights: str) -> Figure:
        with_prompt, start_up = (_ours(models, weights, PROMPT, n).laps[0].cycles for n in (1, 0))
        theirs = _theirs(llama, weights).prompt.cycles
        return Figure((with_prompt - start_up) // PROMPT, theirs // PROMPT)

    what = f"each token of a prompt of {PROMPT}, on a modelled {modelled_core().name}"
    return [_table(what, "cycles", prompt, formats)]


def perplexity_of(scores: str, ids: Sequence[int]) -> float:
    """From a line "ID LOG_PROBABILITY" for each token but the first."""
    rows = [line.split() for line in scores.splitlines() if line[:1].isdigit()]
    if [int(row[0]) for row in rows] != list(ids[1:]):
        raise BenchError("the tokens that were scored are not the text's")
    return math.exp(-statistics.fmean(float(row[1]) for row in rows))


def perplexity(formats: Sequence[str], models: Path) -> list[Table]:
    llama, (ids, scores) = Llama(MODEL), text()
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
