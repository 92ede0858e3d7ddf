"""Public models with their real weights, exported, against eager torch."""

import numpy as np
import pytest
import torch

from support.exports import ids_in, run
from support.programs import need_component
from support.public_models import PUBLIC
from triton_riscv import export_model
from triton_riscv.commands import export

pytestmark = pytest.mark.slow

# The others would take QEMU minutes, and run as this computer's code.
EMULATED = ("sentence-transformers/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k")


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_32_greedy_tokens_are_those_of_eager_torch(name):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    assert export.main([name, "-o", "out", "--host"]) == 0
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    text = "Once upon a time, in a village by the sea,"
    prompt = tokenizer(text, return_tensors="pt")
    expected = model.generate(**prompt, max_new_tokens=32, do_sample=False)[0, -32:].tolist()
    flags = ["--prompt", text, "--tokens", 32]
    assert ids_in(run("out/generate", *flags, "--print", "ids")) == expected
    assert run("out/generate", *flags) == tokenizer.decode(expected) + "\n"


@pytest.mark.parametrize("name", PUBLIC)
def test_an_export_matches_eager_torch(name):
    torch.manual_seed(0)
    model, inputs = PUBLIC[name]()
    folder = export_model(model, inputs, "out", host=name not in EMULATED)
    for index, tensor in enumerate(inputs):
        np.save(f"{index}.npy", tensor.numpy())
    run(folder / "run", *(f"{index}.npy" for index in range(len(inputs))), "--save", "results")
    with torch.no_grad():
        expected = model(*inputs)
    found = torch.from_numpy(np.load("results/output0.npy"))
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4 * float(expected.abs().max()))
