"""Several functions of one export share its weights and its state."""

import json

import numpy as np
import pytest
import torch
from torch import nn

from support.c_library import Exported
from support.exports import run
from triton_riscv import CompileError, InputError, export_model

X = torch.ones(3, 12)


class Translator(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(12, 12)
        self.register_buffer("memory", torch.zeros(12))
        self.register_buffer("steps", torch.zeros(()))

    def encode(self, text):
        self.memory = self.layer(text).sum(0)
        self.steps.zero_()
        return self.memory

    def decode(self, token, *, scale):
        self.steps += 1
        return self.layer(token) * scale + self.memory * self.steps

    def open(self, x):
        return x


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    model, folder = Translator().eval(), tmp_path_factory.mktemp("translator")
    # The function that reads the state comes first, and so takes it for a constant at first.
    args = {"decode": (X[0],), "encode": (X,), "layer": (X[0],)}
    sizes = {"encode": ({0: torch.export.Dim("tokens", min=1)},)}
    export_model(
        model, args, folder, kwargs={"decode": {"scale": X[1]}}, dynamic_shapes=sizes, host=True
    )
    return model, folder


@torch.no_grad()
def test_each_call_sees_what_the_others_have_left(exported):
    model, folder = exported
    library = Exported(folder)
    for rows in 5, 1:
        text = torch.randn(rows, 12)
        torch.testing.assert_close(library.call("encode", text), [model.encode(text)])
        for token, scale in torch.randn(2, 2, 12):
            expected = model.decode(token, scale=scale)
            torch.testing.assert_close(library.call("decode", token, scale), [expected])


def test_each_weight_is_stored_once(exported):
    index = json.loads((exported[1] / "model.index.json").read_bytes())
    assert sorted(each["names"] for each in index["weights"]) == [["layer.bias"], ["layer.weight"]]


@torch.no_grad()
def test_run_calls_the_function_that_it_is_told(exported, tmp_path):
    model, folder = exported
    np.save(tmp_path / "x.npy", X[0].numpy())
    run(folder / "run", tmp_path / "x.npy", "--function", "layer", "--save", tmp_path)
    torch.testing.assert_close(torch.tensor(np.load(tmp_path / "output0.npy")), model.layer(X[0]))
    refusal = run(folder / "run", "--function", "forward", status=2)
    assert "function encode:" in refusal and "has no function 'forward'" in refusal


@pytest.mark.parametrize(
    ("args", "options", "cause"),
    [
        ({}, {}, "names no entry point"),
        ({"text": X}, {}, "'text', which is no method or submodule of Translator"),
        ({"open": (X,)}, {}, "cannot be named 'open'"),
        ({"encode": X}, {}, r"args\['encode'\] is a Tensor"),
        ({"encode": (X,)}, {"kwargs": {"scale": X}}, "kwargs must be a dictionary by entry point"),
        ({"encode": (X,)}, {"dynamic_shapes": ({},)}, "dynamic_shapes must be a dictionary"),
    ],
)
def test_what_names_no_entry_point_is_refused(args, options, cause):
    with pytest.raises(InputError, match=cause):
        export_model(Translator(), args, "out", host=True, **options)


def test_a_number_that_one_function_leaves_for_another_is_refused():
    class Switched(nn.Module):
        is_on = False

        def switch(self, x):
            self.is_on = True
            return x + 1

        def forward(self, x):
            return x * 2 if self.is_on else x

    with pytest.raises(
        CompileError, match=r"a call changes self\.is_on, and the next call depends"
    ):
        export_model(Switched(), {"forward": (X,), "switch": (X,)}, "out", host=True)
