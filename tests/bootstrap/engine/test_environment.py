import json
import os
import shlex
import subprocess
import sys

import pytest

from support.commands import BOOTSTRAPPER, run
from support.programs import need

ODD = 'it\'s $HOME \\ `x` "é"'


@pytest.fixture
def ready(toy):
    toy.add_data()
    toy.run("bootstrap")
    return toy


@pytest.mark.parametrize(
    ("shell", "evaluate"),
    [("sh", 'eval "$({})"'), ("fish", "{} --shell fish | source")],
)
def test_env_is_quoted_and_evaluating_it_twice_changes_nothing(toy, tmp_path, shell, evaluate):
    if shell == "fish":
        need("fish")
    toy.add_data()
    toy.root = toy.root.rename(tmp_path / ODD)
    toy.run("bootstrap")
    command = shlex.join([sys.executable, "-m", "triton_riscv_bootstrap", "env"])
    once = evaluate.format(f"{command} --manifest toolchain.yaml")
    script = f"{once}; env -0 | sort -z; echo ==; {once}; env -0 | sort -z"
    env = toy.env | {"TRITON_CACHE_DIR": ODD}
    output = subprocess.check_output([shell, "-c", script], env=env, cwd=toy.root, text=True)
    first, second = (
        dict(entry.split("=", 1) for entry in part.split("\0") if entry)
        for part in output.split("==\n")
    )
    assert first == second
    assert first["TRITON_VENV"] == str(toy.venv) and first["TRITON_CACHE_DIR"] == ODD
    assert first["PATH"] == f"{toy.venv}/bin:{toy.env['PATH']}"


def test_env_json_puts_the_environment_first_once_and_follows_triton_home(ready):
    env = {"PATH": f"/usr/bin:{ready.venv}/bin:/bin", "TRITON_HOME": "/elsewhere"}
    variables = json.loads(ready.run("env", "--json", env=env))
    assert variables["PATH"] == f"{ready.venv}/bin:/usr/bin:/bin"
    assert variables["TRITON_DUMP_DIR"] == "/elsewhere/.triton/dump"


def test_env_before_bootstrap_says_what_to_do(toy):
    toy.add_data()
    assert "has no toolchain yet" in toy.fail("env")


def conda_environment(folder):
    for name in ("conda-meta", "bin"):
        (folder / name).mkdir(parents=True)
    (folder / "bin/python").symlink_to(os.path.realpath(sys.executable))
    return folder


def test_an_active_conda_environment_is_used_but_base_only_when_named(toy, tmp_path):
    toy.add_data()
    work, base = conda_environment(tmp_path / "work"), conda_environment(tmp_path / "base")
    toy.run("bootstrap", env={"CONDA_PREFIX": str(work), "CONDA_DEFAULT_ENV": "work"})
    assert (work / "bin/data").exists() and not (work / "pyvenv.cfg").exists()
    assert not toy.venv.exists()
    in_base = {"CONDA_PREFIX": str(base), "CONDA_DEFAULT_ENV": "base"}
    toy.run("bootstrap", env=in_base)
    assert toy.venv.exists() and not (base / "bin/data").exists()
    toy.run("bootstrap", env=in_base | {"TRITON_VENV": str(base)})
    assert (base / "bin/data").exists()


def test_what_the_user_made_is_never_replaced(toy, tmp_path):
    toy.add_data()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", toy.venv], check=True)
    (toy.venv / "bin/data").write_text("mine")
    configuration = (toy.venv / "pyvenv.cfg").read_text()
    toy.run("bootstrap")
    assert (toy.venv / "bin/data").read_text() == "mine"
    assert (toy.venv / "pyvenv.cfg").read_text() == configuration
    assert "not a Python environment" in toy.fail("bootstrap", env={"TRITON_VENV": str(tmp_path)})


def test_a_failed_final_check_leaves_the_environment_as_it_was(ready):
    recipe = ready.root / "recipes/checker/recipe.py"
    recipe.parent.mkdir(parents=True)
    recipe.write_text(
        "from triton_riscv_bootstrap.building.recipe import Recipe\n"
        "class Source(Recipe):\n"
        "    def check_environment(self, steps, environment):\n"
        "        steps.expect('data 1', environment / 'bin/data')\n"
    )
    ready.add("checker", "version: 1\nsource:")
    ready.add_data(version="2")
    assert "should print 'data 1'" in ready.fail("bootstrap")
    assert ready.use("data") == "data 1"
    ready.run("bootstrap", "--no-verify")
    assert ready.use("data") == "data 2"
    ready.fail("bootstrap")


def test_a_vanished_interpreter_is_replaced(ready):
    for link in ready.venv.glob("bin/python*"):
        link.unlink()
        link.symlink_to("/nowhere/python")
    ready.run("bootstrap")
    assert ready.use("python", "-c", "import sys; print(sys.prefix)") == str(ready.venv)


def test_the_command_of_an_environment_is_about_that_environment(tmp_path):
    environment = tmp_path / "named once"
    run(*BOOTSTRAPPER, "bootstrap", "--no-verify", cwd="/", TRITON_VENV=environment)
    variables = json.loads(run(environment / "bin/triton-riscv", "env", "--json", cwd="/"))
    assert variables["TRITON_VENV"] == str(environment)
