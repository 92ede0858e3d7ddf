"""An export in each format of weights, linked and run as RISC-V code."""

import numpy as np
import pytest
import torch
from torch import nn

from support.exports import run_on
from triton_riscv import InputError, export_model

RISCV = 243  # an ELF header's machine


class Layers(nn.Module):
    """With one row and with many, and with weights that are usual, huge and tiny."""

    def __init__(self):
        super().__init__()
        self.hidden, self.head = nn.Linear(64, 192, bias=False), nn.Linear(192, 70)
        self.hidden.weight.data[64:128] *= 1e7
        self.hidden.weight.data[128:] *= 1e-9

    def forward(self, row, rows):
        one, many = self.hidden(row), self.hidden(rows)
        return *one.split(64, 1), *many.split(64, 1), self.head(many)


@torch.no_grad()
@pytest.mark.parametrize(
    ("weights", "least", "most"),
    [("f32", 0, 1e-6), ("f16", 1e-5, 1e-3), ("int8", 1e-3, 1e-2), ("int4", 1e-2, 0.12)],
)
def test_it_gives_eager_torchs_results_at_every_size_of_value(tmp_path, weights, least, most):
    torch.manual_seed(0)
    model, row, rows = Layers().eval(), torch.randn(1, 64), torch.randn(9, 64)
    export_model(model, (row, rows), tmp_path, weights=weights)
    assert (tmp_path / "run").read_bytes()[18] == RISCV

    outlier = torch.ones(64).index_fill(0, torch.tensor(3), 1e15)
    for size in 1, 1e5, 1e-9, outlier:
        inputs = row * size, rows * size
        run_on(tmp_path, *inputs)
        errors = []
        for index, expected in enumerate(model(*inputs)):
            found = torch.from_numpy(np.load(tmp_path / f"output{index}.npy")).double()
            errors.append(((found - expected).norm() / expected.double().norm()).item())
        assert all(error < most for error in errors), errors
        assert max(errors) >= least, "so small an error means that the format was not used"


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_a_weight_that_is_not_finite_cannot_be_quantised(tmp_path, weights):
    model = nn.Linear(64, 70).eval()
    model.weight.data[69, 5] = torch.inf
    with pytest.raises(InputError, match="64 inputs and 70 outputs: a weight is not finite"):
        export_model(model, (torch.ones(1, 64),), tmp_path, weights=weights)


def test_a_table_of_integers_is_not_quantised(tmp_path):
    table = torch.randint(1 << 20, (300, 64))
    model, ids = nn.Embedding.from_pretrained(table), torch.arange(0, 300, 7)
    export_model(model, (ids,), tmp_path, weights="int4", host=True)
    run_on(tmp_path, ids)
    assert np.array_equal(np.load(tmp_path / "output0.npy"), table[ids])
