"""Editors get the commands for the files that the user edits."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support.repositories import write_files
from triton_riscv_bootstrap import project


def test_the_real_commands_compile_the_checkouts_files_without_the_build_folder():
    commands = json.loads(Path(sys.prefix, project.SHARE, "compile_commands.json").read_bytes())
    native = project.ROOT / "native"
    sources = {*native.glob("lib/**/*.cpp"), *native.glob("tools/**/*.cpp")}
    assert {Path(command["file"]) for command in commands} == sources
    words = [word for command in commands for word in command["arguments"]]
    assert not [word for word in words if "/builds/native" in word or "/sources/native" in word]
    generated = next(each for each in commands if '.inc"' in Path(each["file"]).read_text())
    arguments = generated["arguments"][: generated["arguments"].index("-o")]
    listed = subprocess.check_output([*arguments, "-M", generated["file"]], text=True)
    assert "share/editors/include/" in listed


def test_they_come_with_a_cached_result_and_replace_nothing_of_the_users(toy, tmp_path):
    recipe = "from triton_riscv_bootstrap.building.base_recipes import CMakeProject\n"
    recipe += (project.ROOT / "recipes/native/recipe.py").read_text()
    recipe += "Source.verify = CMakeProject.verify\nSource.programs = CMakeProject.programs\n"
    recipe += "Source.defines = lambda self: compile_database.DEFINES\n"
    write_files(toy.root, {"recipes/cmake/recipe.py": recipe})
    toy.add_hello()
    toy.env["TRITON_RISCV_BINARY_CACHE"] = str(tmp_path / "cache")
    toy.run("bootstrap")
    shutil.rmtree(toy.store)
    toy.root, toy.store = toy.root.rename(tmp_path / "it's mine"), tmp_path / "other store"
    assert "from cache" in toy.run("bootstrap")
    link = toy.root / "compile_commands.json"
    commands = json.loads(link.read_bytes())
    assert [Path(each["file"]) for each in commands] == sorted(toy.root.glob("hello/*.c"))
    assert all(each["file"] in each["arguments"] for each in commands)
    link.unlink()
    link.write_text("mine")
    toy.run("bootstrap")
    assert link.read_text() == "mine"
