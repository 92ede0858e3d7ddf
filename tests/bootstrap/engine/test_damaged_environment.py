"""An environment whose store has gone, or into which the user has installed other versions."""

import json
import shutil
import subprocess
import sys

import pytest

from support.commands import BOOTSTRAPPER, run
from support.repositories import write_files
from triton_riscv_bootstrap import project

PYDANTIC_1 = {
    "pydantic/__init__.py": "class BaseModel: pass\n",
    "pydantic-1.10.2.dist-info/METADATA": "Name: pydantic\nVersion: 1.10.2\n",
}


@pytest.fixture
def environment(tmp_path):
    """A second environment of the real toolchain."""
    run(*BOOTSTRAPPER, "bootstrap", "--no-verify", cwd="/", TRITON_VENV=tmp_path / "venv")
    return tmp_path / "venv"


def site(environment):
    return next(environment.glob("lib/python*/site-packages"))


def attempt(toy, *argv, **variables):
    env = {name: value for name, value in toy.env.items() if name != "TRITON_RISCV_TOOLS"}
    env |= {"TRITON_RISCV_STORE": str(toy.store)} | {n: str(v) for n, v in variables.items()}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(argv, env=env, cwd="/", **output)
    assert "Traceback" not in done.stdout, done.stdout
    return done


def test_without_its_store_every_way_in_says_so(toy, environment):
    state = json.loads((environment / project.SHARE / "state.json").read_text())
    for path in (
        site(environment) / "triton-riscv.pth",
        environment / project.SHARE / "state.json",
    ):
        path.write_text(path.read_text().replace(state["store"], str(toy.store)))
    for link in filter(lambda path: path.is_symlink(), (environment / project.SHARE).iterdir()):
        target = toy.store / "results" / link.readlink().name
        link.unlink()
        link.symlink_to(target)
    ways = [["triton-riscv", name] for name in ("doctor", "bootstrap", "env", "compile")]
    for program, *arguments in [*ways, ["pytest"], ["python", "-c", "import triton"]]:
        done = attempt(toy, environment / "bin" / program, *arguments)
        assert done.returncode == 1 and f"the store {toy.store} no longer has" in done.stdout
        assert "\nnext: Run `nox -s bootstrap`" in done.stdout


def test_a_deleted_store_is_filled_again(toy):
    toy.publish_wheel("1.0")
    toy.add_greeting()
    toy.run("lock")
    toy.run("bootstrap")
    shutil.rmtree(toy.store)
    assert "no longer has greeting" in attempt(toy, toy.venv / "bin/greeting").stdout
    assert toy.run("status") == "greeting: not in the store\n"
    assert "not in the store" in toy.fail("verify")
    for command in (["gc"], ["patch", "status"], ["bootstrap"]):
        toy.run(*command)
    assert attempt(toy, toy.venv / "bin/greeting").stdout == "greeting 1.0\n"


def test_the_users_pydantic_1_stays_theirs(environment):
    write_files(site(environment), PYDANTIC_1)
    assert "native: up to date" in run(environment / "bin/triton-riscv", "status", cwd="/")
    where = run(
        environment / "bin/python", "-c", "import pydantic as p; print(p.__file__)", cwd="/"
    )
    assert where.startswith(str(environment))


def test_a_python_with_only_pydantic_1_is_told_so(toy, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "tools"], check=True)
    write_files(site(tmp_path / "tools"), PYDANTIC_1 | {"rest.pth": "\n".join(sys.path[1:])})
    done = attempt(toy, tmp_path / "tools/bin/python", *BOOTSTRAPPER[1:], "doctor")
    assert done.returncode == 1
    assert "it needs pydantic>=2.7, and pydantic 1.10.2 is installed" in done.stdout
    assert "ImportError: cannot import name" in done.stdout


def test_another_triton_is_reported(environment, tmp_path):
    def doctor(**variables):
        argv = (
            "sh",
            "-c",
            '"$0" doctor --json --offline || true',
            environment / "bin/triton-riscv",
        )
        found = json.loads(run(*argv, cwd="/", **variables))
        return [(each["verdict"], each["text"]) for each in found if each["topic"] == "packages"]

    assert doctor() == []
    write_files(site(environment), {"triton/__init__.py": "", "numpy/__init__.py": ""})
    assert doctor() == [
        (
            "warning",
            f"{site(environment)}/triton is installed but not used: "
            "the pinned triton 3.9.0 comes first",
        ),
        (
            "warning",
            f"{site(environment)}/numpy shadows the pinned numpy 2.4.6: Python imports it instead",
        ),
    ]
    other = write_files(tmp_path / "other", {"triton/__init__.py": ""})
    text = f"{other}/triton shadows the pinned triton 3.9.0: Python imports it instead"
    assert doctor(PYTHONPATH=other)[0] == ("problem", text)
    bootstrap = (environment / "bin/triton-riscv", "bootstrap", "--no-verify")
    assert f"notice: {text}" in run(*bootstrap, cwd="/", PYTHONPATH=other)
    use = "import triton_riscv.tools as tools; tools.installed_tools()"
    argv = ("sh", "-c", '"$0" -c "$1" 2>&1', environment / "bin/python", use)
    shutil.rmtree(site(environment) / "numpy")
    assert f"{other}/triton shadows the pinned triton" in run(*argv, cwd="/", PYTHONPATH=other)
