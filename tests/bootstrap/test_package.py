"""The installed package, and the whole toolchain away from the checkout and from any network."""

import json
import os
import shutil
import sys
import tarfile

import pytest

from support.commands import BOOTSTRAPPER, run
from support.isolation import no_network
from support.programs import DECLARED_PATH, need
from support.toy import actions
from triton_riscv_bootstrap.project import ROOT

KERNEL = ROOT / "recipes/backend/vector_add.py"


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", clone, cwd=folder)
    (path,) = folder.glob("triton_riscv-*.whl")
    return path


def test_the_wheel_plans_the_same_toolchain_as_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, wheel, cwd=tmp_path)
    installed = (
        f"import sys; sys.path.insert(0, {str(site)!r})\n"
        "from triton_riscv_bootstrap import cli, project\n"
        "assert not project.IS_CHECKOUT\n"
        "assert 'torch' not in str(project.distribution().requirements)\n"
        "sys.exit(cli.main())"
    )
    variables = {"TRITON_RISCV_STORE": tmp_path / "store", "TRITON_VENV": tmp_path / "venv"}
    plans = [
        json.loads(run(*command, "status", "--json", cwd=tmp_path, **variables))
        for command in (BOOTSTRAPPER, (sys.executable, "-c", installed))
    ]
    # Equal keys mean equal sources, recipes, patches and pins. Only the backend is had otherwise.
    assert plans[0].pop("backend") != plans[1].pop("backend")
    assert "native" in plans[0] and plans[0] == plans[1]


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_the_installed_command_makes_a_working_venv(wheel, clone, tmp_path, version, origin):
    tools, project = tmp_path / "tools", tmp_path / "empty folder"
    run(need(f"python{version}"), "-m", "venv", tools, cwd=tmp_path)
    package = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    run(tools / "bin/pip", "install", "--no-compile", package, cwd=tmp_path)
    project.mkdir()
    flags = [] if version == "3.11" else ["--without", "torch"]  # the lock has no other torch
    run(tools / "bin/triton-riscv", "bootstrap", *flags, cwd=project)
    assert os.listdir(project) == [".venv"]

    shutil.rmtree(tools)
    python = project / ".venv/bin/python"
    assert run(python, "--version", cwd="/").startswith(f"Python {version}.")
    run(python, KERNEL, cwd="/", TRITON_RISCV_TARGET="qemu")
    if not flags:
        run(python, ROOT / "examples/vector_add.py", cwd="/")
    assert "No problems found" in run(project / ".venv/bin/triton-riscv", "doctor", cwd="/")


@pytest.mark.slow
def test_a_machine_with_only_python_and_git_and_no_network(clone, tmp_path):
    need(f"python3.{sys.version_info.minor}")  # for its venv module
    isolated = no_network()
    bundle, cache, store = tmp_path / "bundle.tar", tmp_path / "cache", tmp_path / "new store"
    online = {"cwd": tmp_path, "TRITON_VENV": tmp_path / "online"}
    run(*BOOTSTRAPPER, "bootstrap", "--no-verify", "--binary-cache", cache, **online)
    run(*BOOTSTRAPPER, "bundle", "--host", "x86_64", "--output", bundle, **online)

    checkout = shutil.copytree(clone, tmp_path / "checkout")
    (tmp_path / "home").mkdir()
    bare = ("env", "-i", f"PATH={DECLARED_PATH}", f"HOME={tmp_path / 'home'}", "LANG=C.UTF-8")

    def offline(*argv):
        return run(*isolated, *bare, f"TRITON_RISCV_STORE={store}", *argv, cwd=checkout)

    with tarfile.open(bundle) as tar:
        tar.extractall(tmp_path, [m for m in tar if m.name.startswith("wheels/")], filter="data")
    tools = tmp_path / "tools"
    offline(os.path.realpath(sys.executable), "-m", "venv", tools)
    offline(tools / "bin/pip", "install", "--no-index", "--find-links", tmp_path / "wheels", "nox")
    bootstrap = (tools / "bin/nox", "-s", "bootstrap", "--", "--offline", "--from", bundle)
    done = actions(offline(*bootstrap, "--binary-cache", cache))
    assert done["native"] == done["runtime"] == "from cache"
    assert not (store / "builds").exists()
    offline("TRITON_RISCV_TARGET=qemu", ".venv/bin/python", "examples/vector_add.py")

    with (checkout / "backend/runtime/src/print.c").open("a") as source:
        source.write("// edited\n")
    assert actions(offline(*bootstrap))["runtime"] == "built"
    freed = offline(".venv/bin/triton-riscv", "gc")
    assert "removed results/runtime-" in freed and "kept" not in freed
    offline(".venv/bin/triton-riscv", "verify")
