"""What release 0.1 wrote, and what its manual taught, still work.

release-0.1/ has that release's page on recipes, and a project, store and bundle that it made on
x86-64 with Python 3.11.
"""

import importlib
import json
import platform
import re
import sys
import tarfile
from pathlib import Path

import pytest

from support.repositories import write_files
from support.toy import actions
from triton_riscv_bootstrap import project

DATA = Path(__file__).with_name("release-0.1")
# The names that its manual has, and those that its own recipes import, which users have copied.
IMPORTS = {
    "cli": "main",
    "cmake": "CMakeBuild relative_rpath toolchain_of riscv64_flags prerequisites LINK_KINDS "
    "build_environment compile_jobs jobs_of launcher_of",
    "errors": "BootstrapError CommandError",
    "files": "digest_of file_digest file_stamp read_json walk",
    "generic": "Files Conda CMakeProject Wheels SystemPackage",
    "llvm_build": "LlvmProject",
    "patches": "apply_to_package",
    "process": "run",
    "project": "ROOT PACKAGE IS_CHECKOUT TOOLS distribution",
    "python_build": "PythonProject",
    "recipe": "Recipe Prerequisite Toolchain program header library",
    "steps": "Steps",
    "trees": "source_tree fetched_tree",
    "wheels": "SITE",
}


@pytest.mark.parametrize("module", IMPORTS)
def test_its_imports(module):
    found = vars(importlib.import_module(f"triton_riscv_bootstrap.{module}"))
    assert set(IMPORTS[module].split()) <= found.keys()


def test_the_recipe_in_its_manual_builds_and_keeps_its_key_under_todays_imports(toy):
    def example(page):
        blocks = dict(re.findall(r"```(\w+)[^\n]*\n(.*?)```", page.read_text(), re.DOTALL))
        return {"toolchain.yaml": blocks["yaml"], "recipes/hello/recipe.py": blocks["python"]}

    toy.add_hello()
    write_files(toy.root, example(DATA / "recipes.md"))
    assert "-DBUILD_TESTING=OFF" in toy.run("bootstrap", "--dry-run")
    toy.run("bootstrap")
    assert toy.use("hello").startswith("42")
    write_files(toy.root, example(project.ROOT / "docs/recipes.md"))
    assert toy.run("status") == "hello: up to date\n"


@pytest.fixture
def released(toy, tmp_path):
    with tarfile.open(DATA / "made.tar.gz") as tar:
        tar.extractall(tmp_path, filter="fully_trusted")
    return toy


def test_its_store_lock_and_environment_open_and_nothing_is_made_again(released):
    before = released.results()
    done = actions(released.run("bootstrap", "--offline", "--locked"))
    is_same_arch = platform.machine() == "x86_64"
    assert done["data"] == ("up to date" if is_same_arch else "installed")
    if is_same_arch and sys.version_info[:2] == (3, 11):
        assert done["greeting"] == "up to date" and released.results() == before
    assert (released.use("data"), released.use("greeting")) == ("data 1", "greeting 1.0")
    released.run("verify")
    assert "kept" not in released.run("gc")
    released.run("verify")


def test_its_bundle_opens(released, tmp_path):
    flags = ("--host", "x86_64", "--python", "3.11", "--offline", "--from", tmp_path / "bundle")
    released.store = tmp_path / "empty"
    assert "greeting-1.0-py3-none-any.whl" in released.run("bootstrap", "--dry-run", *flags)


def test_the_builds_that_take_hours_keep_its_keys(toy):
    """If this fails, every board builds LLVM again: see equivalent_code.toml."""
    pin = {"git": {"url": "/nowhere", "commit": "0" * 40}}
    for recipe in ("llvm", "torch-riscv", "buddy-mlir"):
        toy.add(recipe, f"version: 1\nsource: {json.dumps(pin)}")
    inputs = {n: e["inputs"] for n, e in json.loads(toy.run("status", "--json")).items()}
    assert {name: found["recipe"][:12] for name, found in inputs.items()} == {
        "llvm": "8d185da73b19",
        "torch-riscv": "81ea4bf7adb2",
        "buddy-mlir": "00cb348f38bf",
    }
    assert not [label for found in inputs.values() for label in found if label.startswith("code ")]
