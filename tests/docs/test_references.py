"""What the manual names must exist: links, files, commands, flags and variables."""

import contextlib
import io
import re
import subprocess
from dataclasses import fields
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import pytest
import triton.knobs

from support.manual import PAGES, ROOT, Page
from triton_riscv.deploy import toolchain
from triton_riscv.tools import installed_tools
from triton_riscv_bootstrap import cli
from triton_riscv_bootstrap.fetch import addresses

FOLDERS = ("backend", "bench", "bootstrap", "ci", "examples", "native", "patches", "recipes")
FLAG = r"(?<![\w=-])--[a-z][\w-]*"


@cache
def sources():
    paths = [ROOT / "noxfile.py", ROOT / "toolchain.yaml", Path(triton.knobs.__file__)]
    paths += [path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.is_file()]
    return [path.read_text("utf-8", "replace") for path in paths if path.suffix != ".pyc"]


@cache
def help_of(*command):
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        cli.main([*command, "--help"])
    return output.getvalue()


@cache
def subcommands():
    return re.findall(r"(?m)^    (\w+)", help_of())


@cache
def native_help(tool):
    command = [installed_tools().path(tool), "--help-hidden"]
    return subprocess.check_output(command, text=True)


def broken_links(page):
    for link in page.links:
        name, _, anchor = unquote(link).partition("#")
        target = page.path.parent / name if name else page.path
        if "://" not in link and not (target.exists() and (not anchor or has(target, anchor))):
            yield link


def has(target, anchor):
    return anchor in Page(target).anchors


def missing_files(page):
    written = [block.file for block in page.blocks if block.file]
    pattern = rf"(?<![\w/.$-])(?:{'|'.join(FOLDERS)}|docs|tests|\.ci|\.github)/[\w./*-]*[\w*/]"
    for path in re.findall(pattern, " ".join(page.commands)):
        is_example = any(name.startswith(path) for name in written)
        has_placeholder = re.search(r"\b[A-Z]{3,}\b", path)
        if not (is_example or has_placeholder or any(ROOT.glob(path))):
            yield path


def unknown_commands(page):
    sessions = re.findall(r"@nox\.session.*\ndef (\w+)", (ROOT / "noxfile.py").read_text())
    for command in page.commands:
        if found := re.search(r"\bnox -s ([a-z][a-z -]*?)(?: -- (.*)|$| [^a-z])", command):
            names = found[1].split()
            yield from (f"nox -s {n}" for n in names if n.replace("-", "_") not in sessions)
            command = f"{names[0]} {found[2] or ''}"
        elif found := re.search(r"(?:^|[\s/])triton-riscv ([a-z]+)\b(.*)", command):
            if found[1] not in subcommands():
                yield f"triton-riscv {found[1]}"
            command = found[1] + found[2]
        name, _, rest = command.partition(" ")
        if name in subcommands() and name != "python":  # whose flags are Python's or a script's
            own = rest.partition(" -- ")[0]
            if name in ("run", "profile"):  # what follows the program is for the program
                own = re.split(r"\S(?:\.elf|\.py|/(?:run|generate|serve|embed))\b", own)[0]
            for flag in re.findall(FLAG, own):
                if flag not in re.findall(FLAG, help_of(name)):
                    yield f"{name} {flag}"


def unknown_flags(page):
    """Those that stand alone, or follow one of the native tools."""
    ours = re.compile(r"--|\S*(triton-riscv-(opt|compile)|TRITON_SHARED_OPT_PATH)")
    texts = [*sources(), native_help("opt"), native_help("compile")]
    for command in filter(ours.match, page.commands):
        for flag in re.findall(FLAG, command):
            if not any(re.search(rf"{flag}(?![\w-])", text) for text in texts if flag in text):
                yield flag


def unknown_variables(page):
    mirrors = map(addresses.mirror_variable, ("pypi", "conda", "debian", "archive"))
    known = {*mirrors, *re.findall(r"\b[A-Z][A-Z0-9_]+\b", "\n".join(sources()))}
    known |= {toolchain._variable(field.name) for field in fields(toolchain.RiscvToolchain)}
    known.add("TRITON_PLUGIN_DIRS")  # read by Triton's build, whose source is not here
    for text in sources():
        if "TRITON_RISCV_{" in text:  # it puts names together
            known |= {f"TRITON_RISCV_{name}" for name in re.findall(r'"([A-Z_]+)"', text)}
    text = "\n".join([*page.code, *(block.text for block in page.blocks)])
    return set(re.findall(r"\b(?:TRITON|MLIR|LLVM|BUDDY)_[A-Z0-9_]*[A-Z0-9]\b", text)) - known


CHECKS = (broken_links, missing_files, unknown_commands, unknown_flags, unknown_variables)


def faults(page):
    return sorted({fault for check in CHECKS for fault in check(page)})


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_what_a_page_names_exists(page):
    assert not faults(page), f"{page} names what does not exist: {faults(page)}"


def test_each_kind_of_fault_is_caught(tmp_path):
    (tmp_path / "page.md").write_text(
        "# A title\n[a](#a-title) [b](#other) [c](absent.md) `recipes/absent/recipe.py`\n"
        "`nox -s tset` `nox -s lock -- --form x` `triton-riscv gcc` `triton-riscv gc --force`\n"
        "`--no-such-flag` `TRITON_RISCV_VLEN` `TRITON_RISCV_VELN` `bootstrap --offline`"
    )
    assert faults(Page(tmp_path / "page.md")) == [
        "#other",
        "--no-such-flag",
        "TRITON_RISCV_VELN",
        "absent.md",
        "gc --force",
        "lock --form",
        "nox -s tset",
        "recipes/absent/recipe.py",
        "triton-riscv gcc",
    ]
