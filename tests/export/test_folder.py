"""What an export and its program `run` do to files that are there already."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from support.exports import run, runs_like
from support.full_disk import files_limited_to, run_with_full_output
from triton_riscv import InputError, export_model
from triton_riscv.deploy.outputs import staging_folder
from triton_riscv.export import ownership

FILES = ["libmodel.a", "model.h", "model.index.json", "model.sha256", "run", "weights.bin"]
X = torch.ones(64, 16)
# What release 0.1 wrote, for x86-64, around a model of eight constant logits.
RELEASED = Path(__file__).with_name("first-release") / "export.tar.xz"


class Scaling(nn.Module):
    def __init__(self):
        super().__init__()
        self.factors = nn.Parameter(torch.randn(16))

    def forward(self, x):
        return x[:1] + 1, x * self.factors


def export(folder):
    model = Scaling()
    export_model(model, (X,), folder, host=True)
    return model


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    export(folder)
    return folder


@pytest.fixture
def listed(original):
    return shutil.copytree(original, Path("net").absolute())


@pytest.fixture
def released():
    with tarfile.open(RELEASED) as archive:
        archive.extractall("net")
    return Path("net").absolute()


def check_refusal(folder, message):
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        export(folder)
    assert contents(folder) == before


def test_the_list_has_the_digest_of_each_file(original):
    _, *lines = (original / "model.sha256").read_text().splitlines()
    assert sorted(os.listdir(original)) == FILES
    assert set(lines) == {
        f"{hashlib.sha256(content).hexdigest()}  {name}"
        for name, content in contents(original).items()
        if name != "model.sha256"
    }


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("earlier", ["listed", "released"])
def test_a_file_of_the_users_is_never_replaced(request, earlier, name):
    folder = request.getfixturevalue(earlier)
    (folder / name).write_text("#!/bin/sh\n# my own\n")
    check_refusal(folder, f"net/{name} (has changed since|exists and is not from an export)")


@pytest.mark.parametrize("name", ["model.h", "libmodel.a", "run", "weights.bin"])
def test_an_edited_file_is_never_replaced(listed, name):
    with (listed / name).open("ab") as file:
        file.write(b"\n")
    check_refusal(listed, f"net/{name} has changed since the export of model; move it")


def test_a_users_own_executable_is_told_from_the_first_releases(released):
    shutil.copy(sys.executable, released / "run")
    check_refusal(released, "net/run exists and is not from an export")


def test_generate_is_refused_as_run_is(listed):
    (listed / "generate").write_text("mine")
    with pytest.raises(InputError, match="net/generate exists and is not from an export"):
        ownership.replaceable_files(listed, "model", ["run", "generate"])


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("target", ["another export", "nothing"])
def test_a_symbolic_link_is_refused(listed, original, name, target):
    (listed / name).unlink()
    (listed / name).symlink_to(original / name if target == "another export" else "absent")
    check_refusal(listed, f"net/{name} is a symbolic link")


def test_an_export_is_replaced_and_its_hard_links_and_the_users_files_stay(listed):
    linked = shutil.copytree(listed, "linked", copy_function=os.link)
    before = contents(linked)
    for name in ("generate", "notes.txt"):
        (listed / name).write_text("mine")
    text = (listed / "model.sha256").read_text()
    text += f"{hashlib.sha256(b'mine').hexdigest()}  notes.txt\n"
    (listed / "model.sha256").unlink()
    (listed / "model.sha256").write_text(text, newline="\r\n")
    runs_like(listed, export(listed), X)
    assert contents(linked) == before
    assert {(listed / name).read_text() for name in ("generate", "notes.txt")} == {"mine"}


def test_an_export_of_the_first_release_is_replaced_with_what_its_killed_runs_left(released):
    for folder, name in (("abcd1234", "weights.bin"), ("abcd_235", None), ("settings", "mine")):
        (released / f".triton-riscv-{folder}").mkdir()
        if name:
            (released / f".triton-riscv-{folder}" / name).touch()
    model = export(released)
    assert sorted(os.listdir(released)) == [".triton-riscv-settings", *FILES]
    runs_like(released, model, X)


def test_a_file_that_appears_during_the_export_is_kept(monkeypatch):
    install = ownership.install

    def install_late(*arguments):
        Path("net/run").write_text("mine")
        install(*arguments)

    monkeypatch.setattr(ownership, "install", install_late)
    with pytest.raises(InputError, match="net/run exists"):
        export("net")
    assert contents("net") == {"run": b"mine"} and os.listdir("net") == ["run"]


KILLED = """
import os, pathlib, sys
from triton_riscv.export import ownership
from triton_riscv.deploy.outputs import staging_folder

renames, replace = iter(range(int(sys.argv[1]), -1, -1)), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: replace(*paths) if next(renames) else os.kill(os.getpid(), 9)
folder, files = pathlib.Path("net"), ["model.h", "libmodel.a", "weights.bin", "run"]
with staging_folder(folder, files) as staging:
    for file in files:
        (staging / file).write_text(f"{file} of {sys.argv[1]}")
    ownership.install(staging, folder, "model", files)
"""


@pytest.mark.parametrize("earlier", ["listed", "released"])
def test_the_next_export_removes_what_killed_ones_left_but_not_a_running_ones(request, earlier):
    folder = request.getfixturevalue(earlier)
    with staging_folder(folder, ["weights.bin"]) as running:
        (running / "weights.bin").write_text("half")
        for renames in (3, 5, 1, 0):
            killed = subprocess.run([sys.executable, "-c", KILLED, str(renames)])
            assert killed.returncode == -signal.SIGKILL
        assert len(list(folder.glob(".*/weights.bin"))) == 2
        model = export(folder)
        assert sorted(os.listdir(folder)) == [running.name, *FILES]
        assert (running / "weights.bin").read_text() == "half"
    runs_like(folder, model, X)


def test_a_full_disk_keeps_the_earlier_export(listed, monkeypatch):
    def write_with_no_room(weights, path):
        Path("/dev/full").write_bytes(b"weights")

    monkeypatch.setattr(
        "triton_riscv.export.plan.weights_file.WeightsFile.write", write_with_no_room
    )
    check_refusal(listed, "cannot write in .*net: No space left on device")
    assert sorted(os.listdir(listed)) == FILES


@pytest.fixture
def saving(original):
    """The command, after a first run on other values."""
    command = [original / "run", "x.npy", "--save", "out"]
    np.save("x.npy", X.numpy())
    run(*command)
    np.save("x.npy", 2 * X.numpy())
    return command


def test_a_failed_save_keeps_all_the_earlier_outputs(saving):
    before = contents("out")
    done = subprocess.run(saving, capture_output=True, text=True, preexec_fn=files_limited_to(500))
    assert done.returncode == 1 and "cannot write out/output1.npy: File too large" in done.stderr
    assert contents("out") == before


def test_a_folder_in_an_outputs_place_keeps_the_others(saving):
    Path("out/output1.npy").unlink()
    Path("out/output1.npy").mkdir()
    before = contents("out")
    assert "cannot write out/output1.npy: Is a directory" in run(*saving, status=1)
    assert contents("out") == before


def test_a_save_goes_through_no_link_and_removes_a_killed_ones_draft(saving):
    Path("out/output0.npy").rename("first.npy")
    Path("out/output0.npy").symlink_to("../first.npy")
    os.link("out/output1.npy", "second.npy")
    Path("out/.output1.npy.partial").write_text("half")
    before = contents(".")
    run(*saving)
    assert contents(".") == before and sorted(os.listdir("out")) == ["output0.npy", "output1.npy"]
    assert (np.load("out/output0.npy") == 3).all()


def test_a_full_standard_output_is_an_error(saving):
    assert "cannot write standard output: No space left" in run_with_full_output(saving)
