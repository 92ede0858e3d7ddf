"""A whole export, built and run under AddressSanitizer and UndefinedBehaviorSanitizer."""

import pytest
import torch
from torch import nn

from support.exports import run, runs_like
from support.sanitizers import FINDING, build_sanitized, sanitize_exports
from triton_riscv import export_model


@pytest.mark.parametrize(
    "statement, report",
    [
        ("char *p = malloc(count); return p[count];", "heap-buffer-overflow"),
        ("return 2147483647 + count;", "signed integer overflow"),
    ],
)
def test_a_finding_ends_the_program(tmp_path, statement, report):
    source = tmp_path / "faulty.c"
    source.write_text(f"#include <stdlib.h>\nint main(int count, char **words) {{ {statement} }}")
    program = build_sanitized(tmp_path / "faulty", [source], ["-O0"])
    assert report in run(program, status=FINDING)


class Selecting(nn.Module):
    """It has weights, state, a size that varies, and one that follows from values."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(16, 8)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls += 1
        y = self.linear(x)
        return y, y[x[:, 0] > 0]


def test_an_export_runs_without_a_finding(tmp_path, monkeypatch):
    sanitize_exports(monkeypatch)
    model, sizes = Selecting().eval(), ({0: torch.export.Dim("batch")},)
    export_model(model, (torch.randn(8, 16),), tmp_path, dynamic_shapes=sizes, host=True)
    assert b"__asan_report_load" in (tmp_path / "libmodel.a").read_bytes()
    for x in (torch.randn(300, 16), -torch.ones(2, 16)):
        runs_like(tmp_path, model, x)
    assert "repeat 3" in run(tmp_path / "run", tmp_path / "input0.npy", "--repeat=3", "--threads=3")
