"""A key follows what the code does, and nothing else about it."""

import json
import subprocess
import sys

import pytest

from support.checkouts import Checkout
from support.programs import need
from support.repositories import write_files
from support.toy import actions
from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.engine.keys import code_shape


@pytest.fixture
def checkout(toy, tmp_path):
    checkout = Checkout(tmp_path / "checkout")
    toy.env |= checkout.env
    toy.add_data()
    toy.add_hello()
    return checkout


def report(toy):
    return json.loads(toy.run("status", "--json"))


def changed(before, after):
    return {name for name in before if before[name]["path"] != after[name]["path"]}


def test_a_change_to_shared_code_rebuilds_what_uses_it_and_says_why(toy, checkout):
    toy.run("bootstrap")
    before = (toy.venv / "bin/hello").read_bytes()
    checkout.edit("building/cmake.py", '"Release"', '"Debug"')
    assert toy.run("status").splitlines() == [
        "data: up to date",
        "hello: building/cmake.py changed",
    ]
    assert actions(toy.run("rebuild"))["hello"] == "built"
    assert (toy.venv / "bin/hello").read_bytes() != before


@pytest.mark.parametrize(
    ("name", "old", "new", "affected"),
    [
        ("building/steps.py", '"host": host.arch', '"host": ""', {"data", "hello"}),
        ("building/component.py", 'Path("cmake")', 'Path("ninja")', {"data", "hello"}),
        ("building/trees.py", "| 0o200", "| 0o300", {"hello"}),
        ("process.py", '"C.UTF-8"', '"C"', {"hello"}),
        ("fetch/archives.py", "0o777 if", "0o755 if", {"data"}),
        ("patching/scratch.py", '"--reject"', '"--3way"', set()),  # neither has patches
        ("report.py", "_KEPT_RUNS = 50", "_KEPT_RUNS = 5", set()),
    ],
)
def test_each_module_counts_for_the_builds_that_reach_it(toy, checkout, name, old, new, affected):
    before = report(toy)
    checkout.edit(name, old, new)
    assert changed(before, report(toy)) == affected


def test_comments_messages_and_moves_change_no_key(toy, checkout):
    before = report(toy)
    checkout.edit("building/cmake.py", '"Release"}', "'Release',  #why\n}")
    checkout.edit("building/cmake.py", "reproducibly.", "as ever.")
    checkout.edit("building/cmake.py", "folder: Path) -> str", "folder: object) -> object")
    checkout.edit("building/steps.py", "replacing the build folder", "starting anew")
    checkout.edit("building/trees.py", "has just changed", "is changing")
    (checkout.package / "building/cmake.py").rename(checkout.package / "fetch/ninja.py")
    checkout.edit("building/base_recipes.py", "import cmake, trees", "import trees")
    moved = "from triton_riscv_bootstrap.fetch import ninja as cmake\n\nclass Files("
    checkout.edit("building/base_recipes.py", "class Files(", moved)
    also = "import trees\nfrom triton_riscv_bootstrap.fetch import ninja as cmake"
    checkout.edit("building/cross.py", "import cmake, trees", also)
    assert changed(before, report(toy)) == set()


RECIPE = """\
import sys
from pathlib import Path
from shutil import copy as put

from triton_riscv_bootstrap.building.recipe import Recipe

sys.path.insert(0, str(Path(__file__).parents[2]))
import common

HEADER = '''
# define LEVEL 1
'''

class Source(Recipe):
    def build(self, steps):
        put(Path(__file__).with_name("settings.cmake"), self.prefix)
        steps.write(self.prefix / common.name(), HEADER)
"""


@pytest.mark.parametrize(
    ("name", "old", "new", "counts"),
    [
        ("recipes/own/recipe.py", "LEVEL 1", "LEVEL 2", True),
        ("recipes/own/recipe.py", "import copy as", "import copy2 as", True),
        ("recipes/own/settings.cmake", "ON", "OFF", True),
        ("common.py", "level.h", "other.h", True),
        ("common.py", "():", "():  # the header", False),
        ("recipes/own/recipe.py", "HEADER)", "HEADER)  # last", False),
    ],
)
def test_all_that_a_users_recipe_is_made_of_counts(toy, name, old, new, counts):
    texts = {"recipes/own/recipe.py": RECIPE, "recipes/own/settings.cmake": "set(X ON)\n"}
    texts["common.py"] = "def name():\n    return 'level.h'\n"
    write_files(toy.root, texts)
    toy.add("own", "version: 1\nsource:")
    before = report(toy)
    write_files(toy.root, {name: texts[name].replace(old, new)})
    assert bool(changed(before, report(toy))) == counts


@pytest.mark.slow
@pytest.mark.parametrize("python", ["python3.11", "python3.13"])
def test_every_python_reads_the_code_alike(python):
    script = (
        "import sys, pathlib; sys.path.insert(0, sys.argv[1])\n"
        f"from {code_shape.__name__} import read\n"
        "print([read(pathlib.Path(name), '').statements for name in sys.argv[2:]])"
    )
    paths = [*project.PACKAGE.rglob("*.py"), *project.ROOT.glob("recipes/*/recipe.py")]
    ours, theirs = (
        subprocess.check_output([each, "-I", "-B", "-c", script, project.PACKAGE.parent, *paths])
        for each in (sys.executable, need(python))
    )
    assert ours == theirs
