"""Debian's Python packages, on a system that lacks the libraries which they need."""

import lzma
import subprocess

from support.toy import deb, sha256
from triton_riscv.tools import installed_tools

LIBRARIES, PACKAGE = "./usr/lib/x86_64-linux-gnu", "./usr/lib/python3/dist-packages/fast"
START = b"""\
import ctypes, pathlib
answer = ctypes.CDLL(pathlib.Path(__file__).with_name("_fast.so")).answer()
"""
PIN = """version: 2.0
recipe: debian-python
portable:
  debian-suite: forky
  debian-root: x86_64
  debian: python3-fast={version}
  options: {imports: fast, with-libraries: fast}
"""


def library(folder, name, source, *needs):
    command = [*installed_tools().entries["host_cc"], "-shared", "-fPIC", f"-Wl,-soname,{name}"]
    command += ["-o", folder / name, *(folder / need for need in needs), "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return (folder / name).read_bytes()


def publish(server, packages):
    stanzas = ""
    for name, (depends, files) in packages.items():
        content, path = deb(files), f"pool/{name}_2.0-1_all.deb"
        server.add(f"/archive/{path}", content)
        stanzas += f"Package: {name}\nVersion: 2.0-1\nDepends: {depends}\nFilename: {path}\n"
        stanzas += f"Size: {len(content)}\nSHA256: {sha256(content)}\n\n"
    index = lzma.compress(stanzas.encode())
    server.add("/archive/dists/forky/InRelease", sha256(index).encode())
    server.add("/archive/dists/forky/main/binary-amd64/Packages.xz", index)


def test_its_libraries_are_found_even_if_they_need_each_other(toy, server, tmp_path):
    low = library(tmp_path, "liblow.so.1", "int six(void); int low(void) { return six() * 7; }")
    source = "int low(void); int six(void) { return 6; } int high(void) { return low(); }"
    high = library(tmp_path, "libhigh.so.1", source, "liblow.so.1")
    source = "int high(void); int answer(void) { return high(); }"
    fast = library(tmp_path, "_fast.so", source, "libhigh.so.1")
    own = {f"{PACKAGE}/__init__.py": START, f"{PACKAGE}/_fast.so": fast}
    publish(
        server,
        {
            "python3-fast": ("libhigh1, libc6 (>= 2.38)", own),
            "libhigh1": ("not-named-lib", {f"{LIBRARIES}/libhigh.so.1": high}),
            "not-named-lib": ("libc6", {"./usr/lib/liblow.so.1": low}),
            "libc6": ("libc6", {f"{LIBRARIES}/libc.so.6": b"not this system's"}),
        },
    )
    toy.header = f"debian: {{archive: {server.address}/archive}}\n"
    toy.add("fast", PIN)
    toy.run("lock")
    toy.run("bootstrap")
    assert toy.use("python", "-c", "import fast; print(fast.answer)") == "42"
    assert not list(toy.result("fast").rglob("libc.so.6"))
    assert "distro=forky" in toy.run("sbom")
