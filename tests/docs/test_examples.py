"""Runs the manual's examples; support/manual.py has the convention."""

import ast
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.build_programs import link_build_programs
from support.manual import PAGES, ROOT, Page
from support.programs import need, need_component

INTERPRETERS = {"sh": ["bash", "-e", "-o", "pipefail"], "python": [sys.executable]}


@pytest.fixture
def env(tmp_path):
    """A new user's variables. Its proxy refuses, so that no example can reach an upstream."""
    kept = re.compile(r"(?!TRITON_|CONDA).*|TRITON_RISCV_TOOLS")
    programs = [Path(sys.executable).parent, link_build_programs(tmp_path / "programs")]
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        proxy = "http://{}:{}".format(*refusing.getsockname())
        yield {name: value for name, value in os.environ.items() if kept.fullmatch(name)} | {
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "TRITON_RISCV_STORE": str(tmp_path / "store"),
            "TRITON_CACHE_DIR": str(tmp_path / "kernels"),
            "http_proxy": proxy,
            "https_proxy": proxy,
            "no_proxy": "127.0.0.1,localhost",
        }


def run_examples(page, folder, env):
    shutil.copytree(ROOT / "examples", folder / "examples")
    if not any(block.runs and "--manifest" in block.text for block in page.blocks):
        (folder / ".venv").symlink_to(sys.prefix)  # else the page makes its own
        env = env | {"TRITON_VENV": sys.prefix}
    output = None
    for block in page.blocks:
        where = f"{page}:{block.line}"
        if block.file:
            (folder / block.file).parent.mkdir(parents=True, exist_ok=True)
            (folder / block.file).write_text(block.text)
        elif block.marks == ["output"]:
            assert output is not None, f"{where}: no example was run just before it"
            for line in block.text.splitlines():
                pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
                assert re.search(pattern, " ".join(output.split())), f"{where}: {line}\n{output}"
        elif block.runs:
            script = folder / f"example_{block.line}.{block.language[:2]}"
            script.write_text(block.text)
            done = subprocess.run(
                [*INTERPRETERS[block.language], script],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=600,
            )
            output = done.stdout
            assert done.returncode == 0, f"{where}:\n{block.text}\n{output}"
        else:
            output = None


RUNNING = [page for page in PAGES if any(block.runs for block in page.blocks)]


@pytest.mark.parametrize("page", [page for page in RUNNING if not page.needs_hub], ids=str)
def test_examples_run(page, tmp_path, env):
    run_examples(page, tmp_path / "work", env)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in RUNNING if page.needs_hub], ids=str)
def test_examples_with_public_models_run(page, tmp_path):
    need_component("transformers")
    for program in {"curl", "espeak-ng"} & {command.partition(" ")[0] for command in page.commands}:
        need(program)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run_examples(page, tmp_path / "work", os.environ | {"PATH": path})


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_block_is_well_formed(page):
    for block in page.blocks:
        assert block.marks in ([], ["hub"], ["no-run"], ["output"], [f"file={block.file}"]), block
        if block.language == "python":
            ast.parse(block.text, f"{page}:{block.line}")
        elif block.language == "sh":
            checked = subprocess.run(["bash", "-n"], input=block.text, text=True)
            assert checked.returncode == 0, block


@pytest.mark.parametrize(
    "text", ["```sh\nfalse\ntrue\n```", "```python\nprint(1)\n```\n```text output\n2\n```"]
)
def test_a_wrong_example_is_caught(text, tmp_path, env):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(AssertionError, match=r"page\.md:\d"):
        run_examples(Page(tmp_path / "page.md"), tmp_path / "work", env)
