import json
import os
import re
import subprocess
import sys
from collections import Counter
from urllib.parse import unquote

import pytest

from support.programs import need
from triton_riscv.compilation.dumps import Step, parse_dumps
from triton_riscv.inspection import page

MARKUP = "</pre></script><script>document.title = 'broken'</script> <img src=x> &lt; größe"
FOR_A_GPU = f"""\
import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({{"BLOCK": 64}}), triton.Config({{"BLOCK": 128}})], key=["n"])
@triton.jit
def total(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    # {MARKUP}
    offsets = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n, other=0.0)
    tl.store(y_ptr, tl.sum(x))


@triton.jit
def fill(y_ptr):
    tl.store(y_ptr, 7.0)


def run(x):
    if not x.is_cuda:
        raise ValueError("needs a GPU")
    y = torch.zeros(1, device=torch.device("cuda", 0))
    with torch.cuda.device(x.device):
        total[(1,)](x, y, x.numel())
    torch.cuda.synchronize()
    return y


if __name__ == "__main__":
    torch.manual_seed(0)
    generator = torch.Generator(device="cuda").manual_seed(0)
    x = torch.rand(8, 16, device="cuda", generator=generator)[:, ::2].contiguous()
    assert run(x) == x.sum()
    y = torch.zeros(1).cuda().to("cuda:0").to(0)
    fill[(1,)](y)
    torch.testing.assert_close(y, y + 7)
    print("y is", y.item())
"""
SUM_LINE = 12
NAMES = ["total", "total-2", "fill"]


@pytest.fixture(scope="module")
def explored(tmp_path_factory, command):
    """The folder after Compiler Explorer's call, with the script's output in `stdout`."""
    folder = tmp_path_factory.mktemp("größe <b>")
    (folder / "example.py").write_text(FOR_A_GPU)
    help_text = command("explore", "--help", COLUMNS="4000").stdout
    wrapper = help_text.partition("wrapper file is ")[2].strip()
    flags = [
        "--output_file",
        "output.s",
        "--opt_pipeline_file",
        "passes.txt",
        "--html",
        "page.html",
    ]
    environment = {key: value for key, value in os.environ.items() if "TRITON_RISCV_M" not in key}
    environment |= {"TRITON_RISCV_TARGET": "native", "TRITON_RISCV_LOWERING": "vector"}
    done = subprocess.run(
        [sys.executable, "-I", wrapper, *flags, "example.py"],
        cwd=folder,
        env=environment | {"TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    (folder / "stdout").write_text(done.stdout)
    return folder


def test_compiles_for_riscv_and_launches_nothing(explored):
    assert (explored / "stdout").read_text() == "y is 0.0\n"
    assembly = (explored / "output.s").read_text()
    assert assembly.count("\ntotal_programs:") == 2 and "\nfill_programs:" in assembly
    assert "vfredusum" in assembly


def test_stages_have_endings_that_the_site_shows(explored):
    for name in NAMES:
        for ending in ("source", "ttir", "linalg.ttgir", "vector.ttgir", "llir"):
            assert name.removesuffix("-2") in (explored / f"{name}.{ending}").read_text()
    assert json.loads((explored / "total-2.json").read_text())["constants"] == {"BLOCK": "128"}


def test_each_pass_is_a_pair_under_one_function(explored):
    filed = {"Before": Counter(), "After": Counter()}
    for dump in parse_dumps((explored / "passes.txt").read_text()):
        function = re.search(r"^\s*\w+\.func\s+(?:\w+\s+)?@(\w+).*\{$", dump.text, re.MULTILINE)
        filed[dump.when][function[1], dump.name] += 1
    assert filed["Before"] == filed["After"]
    assert {function for function, _ in filed["After"]} == {"total", "total_2", "fill"}
    assert any("trv-triton-to-linalg" in name for _, name in filed["After"])


# The page allows no script but its own, so this one drives it from outside a frame.
DRIVER = f"""<iframe src="page.html" width="1600" height="300" onload="
const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
const shown = (selector) => all(selector).filter((element) => element.offsetParent);
const seen = {{title: page.title, images: page.images.length}};
seen.lefts = shown('section').map((pane) => pane.offsetLeft);
seen.source = shown('[data-stage=source] pre')[0].textContent;
shown('[data-stage=source] [data-line=&quot;{SUM_LINE}&quot;]')[0].click();
seen.selected = shown('section').map((pane) =>
    [...pane.querySelectorAll('.selected')].map((row) => row.textContent).join(''));
seen.scrolled = shown('[data-stage=asm] pre')[0].scrollTop;
page.querySelector('input[value=llir]').click();
seen.panes = shown('section').length;
page.querySelector('select').selectedIndex = 2;
page.querySelector('select').dispatchEvent(new Event('change'));
seen.third = shown('[data-stage=asm] pre')[0].textContent;
page.querySelector('button[value=passes]').click();
const lowering = shown('details').find((pass) => pass.textContent.includes('triton-to-linalg'));
seen.diff = ['.removed', '.added'].map((kind) =>
    [...lowering.querySelectorAll(kind)].map((row) => row.textContent).join(''));
document.title = encodeURIComponent(JSON.stringify(seen));
"></iframe>"""


def test_page_in_a_browser(explored, tmp_path):
    (explored / "driver.html").write_text(DRIVER)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(f"--user-data-dir={tmp_path}/profile", "--allow-file-access-from-files", "--dump-dom"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    browser = [need("chromium"), *flags, (explored / "driver.html").as_uri()]
    dom = subprocess.run(browser, capture_output=True, text=True, timeout=300).stdout
    seen = json.loads(unquote(re.search("<title>(.*)</title>", dom)[1]))

    assert seen["title"] == "example.py" and not seen["images"]
    assert seen["source"] == "example.py" + FOR_A_GPU
    assert len(set(seen["lefts"])) == 6 and seen["panes"] == 5
    words = ["tl.sum", "tt.reduce", "linalg.reduce", "reduc", "reduce.fadd", "vfredusum"]
    assert all(word in rows for word, rows in zip(words, seen["selected"], strict=True))
    assert seen["scrolled"] > 0
    assert "fill_programs" in seen["third"]
    assert "tt.store" in seen["diff"][0] and "trv.store" in seen["diff"][1]


@pytest.mark.parametrize(
    ("after", "summary"),
    [
        ("%0 = a\n%1 = b %0", "no change"),
        ("%0 = new\n%1 = a\n%2 = b %1", "+1 -0"),
        ("%0 = a\n%1 = b %arg0", "+1 -1"),
    ],
)
def test_diff_sees_past_renumbering(after, summary):
    assert summary in page._pass(Step("pass", "%0 = a\n%1 = b %0", after))


KERNEL = """\
import triton
import triton.language as tl

@triton.jit
def kernel():
    {body}

{launch}
"""


def test_assembly_for_a_core_goes_to_standard_output(command, tmp_path):
    script = tmp_path / "saved on windows.py"
    text = KERNEL.format(body="pass", launch="print('noise'); kernel[(1,)]()")
    script.write_text(text, encoding="utf-8-sig", newline="\r\n")
    done = command("explore", script, "--mcpu=sifive-p670")
    assert done.returncode == 0, done.stderr
    assert "zvbb" in done.stdout and "noise" not in done.stdout
    assert "no kernel ran" in done.stderr


@pytest.mark.parametrize(
    ("body", "launch", "flags", "message"),
    [
        ("pass", "", [], "launches no kernel"),
        ("tl.arange(0, 3)", "kernel[(1,)]()", [], "power of 2"),
        ("pass", "kernel[(1,)](", [], "SyntaxError"),
        ("pass", "kernel[(1,)]()", ["--march=rv64gc_zfoo"], "unknown ISA string 'rv64gc_zfoo'"),
        ("pass", "kernel[(1,)]()", ["--html={script}"], "cannot also be an output"),
    ],
)
def test_bad_input_is_named(body, launch, flags, message, command, tmp_path):
    script, text = tmp_path / "example.py", KERNEL.format(body=body, launch=launch)
    script.write_text(text)
    done = command("explore", script, *(flag.format(script=script) for flag in flags))
    assert done.returncode == 1 and message in done.stderr
    assert "Traceback" not in done.stderr and script.read_text() == text


FILLING = """
import numpy, triton, triton.language as tl, triton_riscv

@triton.jit
def fill(out):
    tl.store(out, 7.0)

fill[(1,)](triton_riscv.from_numpy(numpy.zeros(1, "f4")))
"""


def test_stages_replace_an_earlier_runs_and_nothing_else(command, tmp_path):
    (tmp_path / "k.py").write_text(FILLING)
    (tmp_path / "fill.ttir").write_text("mine")
    words = "explore", tmp_path / "k.py", "-o", tmp_path / "k.s"
    assert "fill.ttir exists and was not made by this command" in command(*words).stderr
    assert (tmp_path / "fill.ttir").read_text() == "mine"
    (tmp_path / "fill.ttir").unlink()
    assert command(*words).returncode == 0
    os.link(tmp_path / "k.s", tmp_path / "kept.s")
    (tmp_path / "kept.s").write_text("kept")
    assert "<html" in command(*words, "--html", "/dev/stdout").stdout
    assert (tmp_path / "kept.s").read_text() == "kept" and "fill" in (tmp_path / "k.s").read_text()
