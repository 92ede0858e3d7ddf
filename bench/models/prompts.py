"""A language model's prompt in integers: its cycles on a whole K1, and its distance from f32."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from triton_riscv import kernels
from triton_riscv.kernels.weight_formats import WEIGHT_FORMATS, quantise_as

from ..counting import count_program, emulator_command
from ..machine import execute, modelled_core, modelled_mcpu, settings
from ..peers.llama import Llama
from ..results import Figure, Table
from ..trust.llama_rates import MODELS
from .language import CONTEXT, MODEL, check_choice, exported, text

PROMPT = 128
_LARGER = "Qwen2.5-0.5B"
_MOST_DIVERGENCE = 0.02


def _per_token(program: Path, threads: int) -> tuple[int, int]:
    """The cycles for each token of the prompt, and the token that follows it."""
    core, ids = modelled_core(), ",".join(map(str, text()[0][:PROMPT]))
    command = [*emulator_command(core), program, f"--threads={threads}", "--ids", ids]
    run, start_up = (count_program([*command, "--ignore-eos", "--tokens", n], core) for n in (1, 0))
    return (run.laps[0].cycles - start_up.laps[0].cycles) // PROMPT, int(run.output.split(",")[0])


def _ours(models: Path, weights: str, threads: int) -> int:
    cycles, token = _per_token(exported(models, weights), threads)
    check_choice("generate", token, text()[1][PROMPT - 1])
    return cycles


def _theirs(weights: str, *, matrix_unit: bool) -> int:
    threads = int(modelled_core()["matrix_cores" if matrix_unit else "cores"])
    ids, scores = text()
    counts = Llama(MODEL, matrix_unit=matrix_unit).count(weights, ids[:PROMPT], CONTEXT, threads)
    check_choice("llama.cpp", counts.likeliest[0], scores[PROMPT - 1])
    return counts.prompt.cycles // PROMPT


def on_all_cores(formats: Sequence[str], models: Path) -> list[Table]:
    def gain(weights: str) -> Figure:
        vectors, unit = (_theirs(weights, matrix_unit=each) for each in (False, True))
        note = f"its vectors take {vectors:,}, and its matrix unit {unit:,}"
        ours = _ours(models, weights, int(modelled_core()["cores"]))
        return Figure(min(vectors, unit), ours, {"note": note})

    text()
    title = f"SmolLM2-135M: cycles for each token of a prompt of {PROMPT}, on all modelled cores"
    table = Table(title, ("llama.cpp's better build", "ours"))
    for weights in formats:
        if WEIGHT_FORMATS[weights].bits <= 8:
            table.measure(weights, gain, weights)
    table.aim("least", min, 2, at_least=True)
    return [table]


def _shallow_export(models: Path, layers: int) -> Path:
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    folder, source = models / f"larger-{layers}", models / f"larger-{layers}-source"
    if not (folder / "generate").exists():
        config = LlamaConfig(num_hidden_layers=layers, **MODELS[_LARGER].shape)
        LlamaForCausalLM(config).save_pretrained(source)
        AutoTokenizer.from_pretrained(MODEL).save_pretrained(source)
        command = [sys.executable, "-m", "triton_riscv_bootstrap", "export", source, "-o", folder]
        with settings(mcpu=modelled_mcpu()):
            execute(*command, "--weights", "int4")
    return folder / "generate"


def of_a_larger_model(models: Path) -> list[Table]:
    """Random weights. Layers are alike, so the difference of two depths gives the rest."""
    programs = [_shallow_export(models, layers) for layers in (1, 2)]

    def whole(matrix: str) -> int:
        with settings(matrix=matrix):
            one, two = (_per_token(each, int(modelled_core()["cores"]))[0] for each in programs)
        return two + (MODELS[_LARGER].layers - 2) * (two - one)

    title = f"{_LARGER}'s shape in int4: cycles for each token of a prompt, on all modelled cores"
    table = Table(title, ("without the unit", "with it"))
    table.measure(_LARGER, lambda: Figure(whole("off"), whole("on")))
    return [table]


def _scores(weights: str, *, integers: bool) -> Any:
    """Our kernels take the place of the linear layers, on this CPU, in an export's formats."""
    import torch
    from transformers import AutoModelForCausalLM

    from triton_riscv.torch.passes.quantisation import choose_format

    ids = text()[0]
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32").requires_grad_(False)

    def multiply(packed: kernels.Packed, x: Any) -> Any:
        return torch.from_numpy(kernels.matmul(x.numpy(), packed, integers=integers))

    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            is_last, matrix = layer is model.lm_head, layer.weight.T
            chosen = choose_format(matrix, WEIGHT_FORMATS[weights], chooses_words=is_last)
            packed = quantise_as(matrix.numpy(), chosen)
            layer.forward = functools.partial(multiply, packed)
            if is_last:  # the embedding is read from the same bytes
                rounded = (
                    (packed.values * packed.scales).transpose(0, 2, 1).reshape(-1, len(matrix))
                )
                layer.weight.copy_(torch.from_numpy(rounded[: packed.columns]))
    with settings(target="native"):
        return model(torch.tensor([ids])).logits[0].log_softmax(1)


def _divergence(weights: str, *, integers: bool) -> float:
    expected, found = text()[1], _scores(weights, integers=integers).numpy()
    return float((np.exp(expected) * (expected - found)).sum(1).mean())


def divergence(formats: Sequence[str]) -> list[Table]:
    def both(weights: str) -> Figure:
        found = (1000 * _divergence(weights, integers=each) for each in (True, False))
        return Figure(next(found), next(found))

    title = f"SmolLM2-135M: mean KL divergence from f32 over {len(text()[0])} tokens, in millinats"
    table = Table(title, ("in integers", "in floats"))
    for weights in formats:
        if weights == "int8":  # int4 is calibrated as a whole, and has the row `quality`
            table.measure(weights, both, weights)
    if int8 := table.figures.get("int8"):
        table.add_goal("int8, in nats,", int8.measured / 1000, _MOST_DIVERGENCE)
    return [table]
