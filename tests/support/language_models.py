"""Tiny random language models of real architectures, and comparing `generate` with them."""

import re
import subprocess
from pathlib import Path

import torch

from support.exports import ids_in, listed, run
from triton_riscv.commands import export as export_command

VOCABULARY = 430
SIZES = {"vocab_size": VOCABULARY, "hidden_size": 64, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 4, "max_position_embeddings": 200, "initializer_range": 0.2}
SIZES |= {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
GROUPED = {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 16}
EXPERTS = {"moe_intermediate_size": 32, "num_experts_per_tok": 2}
LLAMA4 = GROUPED | {"intermediate_size_mlp": 96, "num_local_experts": 2, "no_rope_layers": [1, 0]}


def tiny(kind, saved_as=torch.float32, **changes):
    """Saves it in the folder `tiny`, and returns what transformers loads from there."""
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES | changes)
    model = AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        if parameter.dim() > 1 and not parameter.any():  # such a router would have only ties
            parameter.data.normal_(0, 0.2)
    model.to(saved_as).save_pretrained("tiny")
    return AutoModelForCausalLM.from_pretrained("tiny", dtype=torch.float32)


def greedy(model, ids, count):
    prompt = torch.tensor([ids])
    options = {"max_new_tokens": count, "do_sample": False, "eos_token_id": None}
    made = model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)
    return made[0, len(ids) :].tolist()


def score_error(model, program, ids):
    with torch.no_grad():
        expected = model(torch.tensor([ids])).logits[0, :-1].log_softmax(-1)
    *lines, _ = run(program, "--score", "--ids", listed(ids)).splitlines()
    scores = torch.tensor([float(line.split()[1]) for line in lines])
    return (scores - expected[range(len(ids) - 1), ids[1:]]).abs().mean()


def check_greedy(model, program, lengths=(1, 7, 129, 140)):
    """The longer prompts take two calls."""
    for length in lengths:
        ids = torch.randint(VOCABULARY, (length,)).tolist()
        made = run(program, "--ids", listed(ids), "--tokens", 12, "--ignore-eos")
        assert ids_in(made) == greedy(model, ids, 12), f"after {length} tokens"


def export_here(folder, *flags, model="tiny"):
    assert export_command.main([model, "-o", folder, "--host", *map(str, flags)]) == 0
    return Path(folder, "generate").absolute()


def text_and_passes(program, ids, *flags):
    """As on a board of eight cores. The passes are counted by their number of guesses."""
    words = [program, "--ids", listed(ids), "--ignore-eos", "--threads=8", *map(str, flags)]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    passes = re.search("guesses from 0: (.*)", done.stderr)[1]
    return ids_in(done.stdout), [*map(int, passes.split())]
