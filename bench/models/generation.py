"""Tokens a second on all modelled cores, with and without speculation, against llama.cpp.

To simulate forty answers would take hours. So each side writes its answers on this computer, which
gives the passes that it takes; and a pass of each size is simulated once.
"""

import functools
import re
import statistics
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..counting import LINE_BYTES, count_program, emulator_command
from ..machine import modelled_core
from ..peers.llama import LOOKUP_GUESSES, Llama
from ..results import BenchError, Figure, Table
from .language import MODEL, exported, passes_program, text

CONTEXT, TOKENS = 128, 96
_SHORT_PROMPT, _TIMED_TOKENS, _LONGEST_STEP = 4, 12, 8
_AT_RANDOM = ("--temperature=1000", "--top-k=200", "--seed=1", "--ignore-eos")


class _Costs(NamedTuple):
    passes: list[int]
    """Cycles, by the number of guesses."""
    choice: float
    """The cycles that choosing a token adds."""
    fetched: float
    """The bytes from memory for a pass with no guess, and its choice."""


class _Answers(NamedTuple):
    texts: list[bytes]
    tokens: int
    passes: list[int]

    def cycles_a_token(self, costs: _Costs) -> float:
        pairs = zip(self.passes, costs.passes, strict=True)
        return sum(count * cycles for count, cycles in pairs) / self.tokens + costs.choice


def _threads() -> int:
    return int(modelled_core()["cores"])


@functools.cache
def _requests() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("requests.toml").read_text("utf-8"))


def _our_costs(models: Path) -> _Costs:
    core, generate = modelled_core(), exported(models, "int4")
    emulator, weights = emulator_command(core), generate.with_name("weights.bin")
    steps = [*emulator, passes_program(generate.parent, host=False), weights, "count", _threads()]
    passes = count_program([*steps, CONTEXT, _LONGEST_STEP], core).laps[1:-1]
    early = count_program([*steps, _SHORT_PROMPT + _TIMED_TOKENS // 2, 1], core).laps[1]
    ids = ",".join(map(str, text()[0][:_SHORT_PROMPT]))
    command = [*emulator, generate, f"--threads={_threads()}", "--ids", ids, "--ignore-eos"]
    run = count_program([*command, "--speculate=0", "--tokens", _TIMED_TOKENS + 2], core)
    whole = run.laps[2 : _TIMED_TOKENS + 2]
    choice = statistics.fmean(lap.cycles for lap in whole) - early.cycles
    misses = statistics.fmean(lap.l2_misses or 0 for lap in whole) - (early.l2_misses or 0)
    fetched = LINE_BYTES * ((passes[0].l2_misses or 0) + misses)
    return _Costs([each.cycles for each in passes], choice, fetched)


def _answer(models: Path, messages: Sequence[str], *flags: str) -> _Answers:
    """With a board's number of threads, from which the program judges what a guess costs."""
    command = [exported(models, "int4", host=True), "--chat", f"--threads={_threads()}", *flags]
    texts, tokens, passes = [], 0, []
    for message in messages:
        words = [*map(str, command), f"--tokens={TOKENS}", "--prompt", message]
        done = subprocess.run(words, capture_output=True, check=True)
        texts.append(done.stdout)
        if found := re.search(rb"decoding: (\d+) .*guesses from 0: (.*)", done.stderr, re.S):
            tokens += int(found[1])
            passes.append(map(int, found[2].split()))
    return _Answers(texts, tokens, [sum(each) for each in zip(*passes, strict=True)])


def _their_passes() -> tuple[int, int, int]:
    """Of its better build: the cycles with no guess and with the most, and the former's bytes."""
    builds = []
    for matrix_unit, cores in (False, "cores"), (True, "matrix_cores"):
        llama = Llama(MODEL, matrix_unit=matrix_unit)
        builds.append(llama.count_passes("int4", text()[0][:CONTEXT], int(modelled_core()[cores])))
    one, most = min(builds, key=lambda counts: counts[0].cycles)
    return one.cycles, most.cycles, LINE_BYTES * (one.l2_misses or 0)


def _their_lookup(messages: Sequence[str], one: int, most: int) -> float:
    """It reports only the sum of its guesses, so each is charged a like share of the most."""
    from transformers import AutoTokenizer

    tokenizer, llama = AutoTokenizer.from_pretrained(MODEL), Llama(MODEL)
    cycles = tokens = 0.0
    for message in messages:
        chat = [{"role": "user", "content": message}]
        prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        written, guessed, right = llama.lookup("int4", prompt, TOKENS)
        tokens += written - 1  # the first is the prompt's work
        cycles += (written - 1 - right) * one + guessed * (most - one) / LOOKUP_GUESSES
    return cycles / tokens


def against_llama(models: Path) -> list[Table]:
    text()  # which prints as it loads
    costs, (one, most, fetched) = _our_costs(models), _their_passes()
    where = f"at context {CONTEXT}, on all cores of a modelled {modelled_core().name}"
    sizes = Table(f"SmolLM2-135M in int4: a pass {where}", ("ours", "llama.cpp's with no guess"))
    sizes.add("bytes, with no guess", Figure(round(costs.fetched), fetched))
    sizes.add_goal("bytes", costs.fetched / fetched, 0.82)
    for guesses, cycles in enumerate(costs.passes):
        sizes.add(f"cycles, guesses: {guesses}", Figure(cycles, one))
    sizes.add("cycles to choose a token", Figure(round(costs.choice), one))

    kinds = dict(_requests())
    free = kinds.pop("free")
    reusing = [message for messages in kinds.values() for message in messages]
    plain = Table("cycles for each token, against plain llama.cpp", ("llama.cpp", "ours"))
    lookup = Table("the same, against its lookup decoding", ("llama.cpp", "ours"))
    for kind, messages in (
        {"free text": free, "all that reuse the prompt": reusing} | kinds
    ).items():
        answers = _answer(models, messages)
        if kind not in kinds and answers.texts != _answer(models, messages, "--speculate=0").texts:
            raise BenchError("speculation changed a text")
        ours = round(answers.cycles_a_token(costs))
        note = f"{answers.tokens / sum(answers.passes):.2f} tokens a pass"
        plain.add(kind, Figure(one, ours, {"note": note}))
        if kind not in kinds:
            lookup.add(kind, Figure(round(_their_lookup(messages, one, most)), ours))
    plain.aim("free text", min, 1.25, workloads=["free text"], at_least=True)
    plain.aim("reuse", min, 2, workloads=["all that reuse the prompt"], at_least=True)

    # Tokens that are drawn evenly from the likeliest 200 often occur in the text, to no avail.
    answers = _answer(models, free + reusing, *_AT_RANDOM)
    wasted = sum(count * cycles for count, cycles in zip(answers.passes, costs.passes, strict=True))
    slower = (wasted / sum(answers.passes) + costs.choice) / (costs.passes[0] + costs.choice)
    plain.add_goal("with no right guess, over no speculation,", slower, 1.03)
    return [sizes, plain, lookup]
