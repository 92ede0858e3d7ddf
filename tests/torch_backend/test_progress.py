"""What a long `torch.compile` says while it works."""

import re
import threading
import time

import pytest
import torch
from torch import nn

from triton_riscv.torch import backend
from triton_riscv.torch.progress import Progress


def compile_a_layer(**options):
    model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
    torch.compile(model, backend="triton_riscv", options=options)(torch.ones(9, 8)).sum().backward()


def test_a_long_compilation_names_its_stage_and_counts_its_kernels(monkeypatch, capsys):
    monkeypatch.setattr(backend, "_progress", progress := Progress(quiet=0.001))
    compile_a_layer()
    out, err = capsys.readouterr()
    line = r"triton_riscv: compiling for \d+ s, \d+ kernels ready; now (.*)"
    assert not out
    assert "tracing the graph" in [re.fullmatch(line, each)[1] for each in err.splitlines()]
    assert progress._totals.kernels >= 2


@pytest.mark.parametrize(("quiet", "options"), [(3600, {}), (0.001, {"progress": False})])
def test_a_quick_one_says_nothing_nor_one_that_is_told_not_to(monkeypatch, capsys, quiet, options):
    monkeypatch.setattr(backend, "_progress", Progress(quiet))
    compile_a_layer(**options)
    assert capsys.readouterr() == ("", "")


def test_short_graphs_add_up_and_the_lines_grow_rare(capsys):
    progress, start = Progress(quiet=0.05), time.monotonic()
    for _ in range(40):
        with progress.doing("tracing"), progress.doing("sleeping"):
            time.sleep(0.01)
    lines = capsys.readouterr().err.splitlines()
    assert lines
    assert 0.05 * 2 ** (len(lines) - 1) <= time.monotonic() - start


def test_a_failure_leaves_no_thread():
    before = threading.enumerate()
    with pytest.raises(KeyboardInterrupt), Progress().doing("tracing"):
        raise KeyboardInterrupt
    assert threading.enumerate() == before
