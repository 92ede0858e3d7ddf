"""Seeing an export: its index, `triton-riscv inspect`, the dumps of its stages, and its profile."""

import json
import re
import subprocess

import numpy as np
import pytest
import torch
from torch import nn

from triton_riscv import export_model, kernels
from triton_riscv.commands import inspect


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.norm, self.down = nn.Linear(32, 64), nn.LayerNorm(64), nn.Linear(64, 48)
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        return self.down(self.norm(self.up(x)))


@pytest.fixture(scope="module")
def model():
    return nn.Sequential(Block()).eval()


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("block")
    sizes = ({0: torch.export.Dim("rows", min=2, max=9)},)
    export_model(
        model, (torch.ones(3, 32),), folder, dynamic_shapes=sizes, weights="int4", host=True
    )
    return folder


def shown(capsys, *words, status=0):
    assert inspect.main([*map(str, words)]) == status
    out, error = capsys.readouterr()
    return error if status else out


def test_the_index_finds_each_weight_in_the_file(model, folder, capsys):
    index = json.loads(shown(capsys, folder, "--json"))
    entries = {(*each["names"], each["format"], each["field"]): each for each in index["weights"]}
    file = (folder / "weights.bin").read_bytes()
    up, down = (each.weight.detach().numpy().T for each in (model[0].up, model[0].down))
    for key, expected in {
        ("0.up.weight", "int4", "offsets"): kernels.quantise(up, 4).offsets,
        ("0.down.weight", "int8", "values"): kernels.quantise(down, 8).values,
        ("0.up.bias", "plain", ""): model[0].up.bias.detach().numpy(),
    }.items():
        entry = entries[key]
        stored = np.frombuffer(file[entry["offset"] :][: entry["bytes"]], entry["dtype"])
        assert np.array_equal(stored, expected.flatten())
    assert entries["0.up.weight", "int4", "values"]["shape"] == [64, 32]
    assert [each["names"] for each in index["state"]] == [["0.calls"]]


def test_inspect_lists_the_launches_with_their_modules(folder, capsys):
    text = shown(capsys, folder)
    assert "input input: float32 [input.shape[0], 32]" in text and "shape[0] is 2 to 9" in text
    modules = re.findall(r"launch \d+: .*# (.*)", text)
    assert [*dict.fromkeys(each for each in modules if each != "0")] == ["0.up", "0.norm", "0.down"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no export"),
        ({"model.safetensors.index.json": "{}"}, "holds no export"),
        ({"weights.bin": ""}, "exports before 0.3.0 had none; export it again"),
        ({"model.index.json": '{"version": 1, "wei'}, "is damaged"),
        ({"model.index.json": '{"version": 1}'}, "is damaged"),
        ({"model.index.json": '{"version": 2}'}, "has the format version 2"),
        ({"a.index.json": "", "b.index.json": ""}, "several indices"),
    ],
)
def test_inspect_says_why_it_cannot(tmp_path, capsys, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cause in shown(capsys, tmp_path, status=1)


def test_a_profile_has_each_launch_and_each_module(folder, tmp_path, capsys):
    np.save(tmp_path / "x.npy", np.ones((4, 32), np.float32))
    words = [folder / "run", tmp_path / "x.npy", "--profile", "--repeat", "3"]
    report = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    by_launch, by_module = (
        [line.split() for line in table.splitlines()[1:]] for table in report.strip().split("\n\n")
    )
    launches = re.findall(r"launch (\d+): (\w+).*\)(?:  # (.*))?", shown(capsys, folder))
    listed = [(index, kernel, module or "(root)") for index, kernel, module in launches]
    assert sorted(row[2:] for row in by_launch) == sorted(
        ["3", f"forward:{i}", *rest] for i, *rest in listed
    )
    assert {row[3] for row in by_module} == {module for *_, module in listed}
    assert sum(float(row[1]) for row in by_module) == pytest.approx(100, abs=0.5)


def test_the_switches_of_kernels_dump_each_stage(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("MLIR_ENABLE_DUMP", "model")
    monkeypatch.setenv("TRITON_SHARED_DUMP_PATH", str(tmp_path / "dumps"))
    export_model(nn.Linear(8, 4), (torch.ones(2, 8),), tmp_path / "out", host=True)
    stages = re.findall(r"IR Dump After (\w+)", capfd.readouterr().err)
    assert stages[0] == "aten" and stages[-3:] == ["inductor", "model_ir", "plan"]
    files = sorted(tmp_path.glob("dumps/model-*/*"), key=lambda file: int(file.stem.split("-")[0]))
    assert [file.stem.split("-")[1] for file in files] == stages
    assert "triton_riscv.packed_matmul" in files[stages.index("select_kernels")].read_text()
    assert "# weight [4, 8] packed values" in files[-2].read_text()
