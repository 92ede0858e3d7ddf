"""docs/passes.md says what the Passes.td files say, and its examples are what the passes do."""

import os
import re
import runpy
import shlex
import subprocess

import pytest

from support.manual import ROOT, pass_sections
from triton_riscv.tools import installed_tools

EXAMPLE = re.compile(r"Before:\s+```mlir\n(.*?)```\s+After:\s+```(mlir|text)\n(.*?)```", re.S)
EXAMPLES = [
    pytest.param(name, *example, id=name)
    for name, text in pass_sections().items()
    for example in EXAMPLE.findall(text)
]


def test_the_page_is_up_to_date():
    made = runpy.run_path(str(ROOT / "docs/make_passes.py"))["page"]()
    written = (ROOT / "docs/passes.md").read_text("utf-8")
    assert written == made, "run: .venv/bin/python docs/make_passes.py"


def test_the_page_has_the_passes_that_the_tool_has():
    offered = subprocess.check_output([installed_tools().path("opt"), "--help"], text=True)
    passes, _, sequences = offered.partition("Pass Pipelines:")
    assert set(re.findall(r"--(trv-[\w-]+)", passes)) == set(pass_sections())
    page = (ROOT / "docs/passes.md").read_text("utf-8")
    assert all(f"`{flag}`" in page for flag in re.findall(r"--trv-[\w-]+", sequences))


def test_each_pass_has_a_before_and_after():
    assert not [name for name, text in pass_sections().items() if not EXAMPLE.search(text)]


def shows(excerpt, output):
    """`...` is anything, and each of the excerpt's names stands for one name throughout."""
    groups, pattern = {}, []
    for token in re.findall(r"\.\.\.|[%^]\w+(?:#\d+)?|\w+|\S", excerpt):
        if token == "...":
            pattern.append(".*?")
        elif token in groups:
            pattern.append(rf"(?P={groups[token]})\b")
        elif token[0] in "%^":
            groups[token] = f"name{len(groups)}"
            pattern.append(rf"(?P<{groups[token]}>\{token[0]}[\w-]+(?:#\d+)?)\b")
        else:
            pattern.append(re.escape(token) + (r"\b" if token.isalnum() else ""))
    output = " ".join(re.sub(r"//.*", "", output).split())
    return re.search(" ?".join(pattern), output) is not None


def test_a_wrong_excerpt_is_caught():
    output = "%0 = f %arg0 // note\n%1 = g %0, %arg0 : i16"
    assert shows("%a = f %x\n  %b = g %a, %x", output) and shows("f %x ... %x : i16", output)
    for wrong in ("%a = f %x %b = g %x, %a", "%a = f %x g", "g ... f", "%x : i1"):
        assert not shows(wrong, output)


@pytest.mark.parametrize(("name", "before", "language", "after"), EXAMPLES)
def test_an_example_is_true(name, before, language, after, tmp_path):
    tools = installed_tools()
    command = re.match(r"// triton-riscv-opt (.*)", before)
    flags = shlex.split(command[1]) if command else [f"--{name}"]
    assert name in (flag.partition("=")[0].lstrip("-") for flag in flags)
    for_buddys_stand_in = {
        "PATH": f"{tools.path('llvm_bin')}:{os.environ['PATH']}",
        "BUDDY_RECORD": str(tmp_path / "given"),
    }

    def run(*flags):
        return subprocess.run(
            [tools.path("opt"), "--mlir-print-local-scope", *flags],
            cwd=ROOT,
            env=os.environ | for_buddys_stand_in,
            input=before,
            capture_output=True,
            text=True,
        )

    done, untouched = run(*flags), run()
    assert done.returncode == 0 or language == "text", done.stderr
    assert shows(after, done.stdout if language == "mlir" else done.stderr), (
        done.stdout + done.stderr
    )
    assert not shows(after, untouched.stdout + untouched.stderr), (
        "the input already looks like that"
    )
