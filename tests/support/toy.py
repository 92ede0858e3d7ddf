"""A small real toolchain for the bootstrapper's tests: an archive, a wheel and a C program."""

import hashlib
import io
import json
import os
import random
import re
import subprocess
import sys
import tarfile
import textwrap
import zipfile
from pathlib import Path

from support.programs import DECLARED_PATH

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(hello C)
add_executable(hello main.c answer.c)
install(TARGETS hello)
"""
MAIN = """\
#include <stdio.h>
int answer(void);
int main(void) { printf("%d from %s\\n", answer(), __FILE__); }
"""
_LEAKS = re.compile(
    r"TRITON_(?!RISCV_TOOLS).*|PIP_.*|PYTHON.*|CONDA.*|.*_PROXY|BUDDY_DIR|LLVM_SYSPATH", re.I
)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def tarball(entries, mode="w:gz"):
    """`entries` maps a name to its bytes, or to a TarInfo's attributes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, content in entries.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, dict):
                for attribute, value in content.items():
                    setattr(info, attribute, value)
                tar.addfile(info)
            else:
                info.size, info.mode = len(content), 0o755 if content[:2] == b"#!" else 0o644
                tar.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def deb(entries):
    members = {
        "debian-binary": b"2.0\n",
        "control.tar": b"odd",
        "data.tar.xz": tarball(entries, "w:xz"),
    }
    content = b"!<arch>\n"
    for name, data in members.items():
        header = f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(data):<10}`\n"
        content += header.encode() + data + b"\n" * (len(data) % 2)
    return content


def wheel(name, version):
    info = f"{name}-{version}.dist-info"
    return zipped(
        {
            f"{name}/__init__.py": f"VERSION = {version!r}\ndef main(): print('{name}', VERSION)\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        }
    )


class Toy:
    """A project folder with its own manifest, store and empty client configuration."""

    def __init__(self, folder, server, programs):
        self.root = folder / "project"
        self.store = folder / "store"
        self.server = server
        self.components = {}
        self.header = ""
        for path in (self.root, folder / "home", folder / "apt"):
            path.mkdir(parents=True)
        (folder / "apt.conf").write_text(f'Dir::Etc "{folder / "apt"}";\n')
        self.apt = folder / "apt"
        self.env = {name: value for name, value in os.environ.items() if not _LEAKS.fullmatch(name)}
        self.env |= {
            "HOME": str(folder / "home"),
            "PATH": f"{programs}:{DECLARED_PATH}",
            "APT_CONFIG": str(folder / "apt.conf"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{server.address}/simple",
            "TRITON_RISCV_MIRROR_CONDA": f"{server.address}/conda",
        }

    @property
    def manifest(self):
        return self.root / "toolchain.yaml"

    @property
    def venv(self):
        return self.root / ".venv"

    def add(self, name, text):
        self.components[name] = textwrap.indent(textwrap.dedent(text).strip(), "    ")
        body = "".join(f"  {name}:\n{text}\n" for name, text in self.components.items())
        self.manifest.write_text(f"format: 1\n{self.header}components:\n{body}")

    def add_data(self, version="1", size=300_000, urls=None, extra=""):
        """A prebuilt archive with the program `data`. Returns the archive's path on the server."""
        script = f"#!/bin/sh\necho data {version}\n".encode()
        content = tarball({"top/bin/data": script, "top/blob": noise(size)})
        path = f"/data-{version}.tar.gz"
        self.server.add(path, content)
        addresses = [base + path for base in urls or [self.server.address]]
        self.add(
            "data",
            f"""
            version: {version}
            recipe: files
            prebuilt:
              archive: {{url: {json.dumps(addresses)}, sha256: {sha256(content)}}}
              options: {{programs: bin/data, verify: bin/data}}
              {extra}
            """,
        )
        return path

    def publish_wheel(self, version, tag="py3-none-any", index="/simple"):
        filename, content = f"greeting-{version}-{tag}.whl", wheel("greeting", version)
        self.server.add(f"/wheels/{filename}", content)
        link = f'<a href="../../wheels/{filename}#sha256={sha256(content)}">{filename}</a>'
        page = f"{index}/greeting/"
        self.server.add(page, self.server.files.get(page, b"") + link.encode())

    def add_greeting(self, version="1.0", extra=""):
        """A wheel with the package and the script `greeting`. It needs `lock`."""
        self.add(
            "greeting",
            f"""
            version: {version}
            recipe: wheels
            prebuilt:
              wheels: ["greeting=={{version}}"]
              options: {{imports: greeting}}
              {extra}
            """,
        )

    def add_hello(self, answer=42, extra=""):
        """A CMake project in the folder `hello`."""
        source = self.root / "hello"
        source.mkdir(exist_ok=True)
        (source / "CMakeLists.txt").write_text(CMAKE_LISTS)
        (source / "main.c").write_text(MAIN)
        (source / "answer.c").write_text(f"int answer(void) {{ return {answer}; }}\n")
        self.add(
            "hello",
            f"""
            version: 1
            recipe: cmake
            {extra}
            source:
              folder: hello
              options: {{programs: bin/hello, verify: bin/hello}}
            """,
        )

    def start(self, command, *flags, env=None, prefix=(), **options):
        argv = [
            sys.executable,
            "-m",
            "triton_riscv_bootstrap",
            command,
            "--manifest",
            self.manifest,
        ]
        return subprocess.Popen(
            [*prefix, *argv, *flags],
            env=self.env | {"TRITON_RISCV_STORE": str(self.store)} | (env or {}),
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, command, *flags, **options):
        """Returns the output of a command that must succeed."""
        child = self.start(command, *flags, **options)
        output = child.communicate()[0]
        assert child.returncode == 0, output
        return output

    def fail(self, command, *flags, **options):
        """Returns the output of a command that must fail with cause, log and next step."""
        child = self.start(command, *flags, **options)
        output = child.communicate()[0]
        assert child.returncode == 1, output
        assert_explained(output)
        return output

    def use(self, program, *arguments):
        """The output of a program in the environment."""
        argv = [self.venv / "bin" / program, *arguments]
        return subprocess.check_output(argv, env=self.env, text=True, cwd="/").strip()

    def results(self):
        return sorted(path.name for path in self.store.glob("results/*"))

    def result(self, name):
        return (self.venv / "share/triton-riscv" / name).resolve()

    def logs(self):
        return "".join(path.read_text() for path in self.store.glob("logs/*/*.log"))


def assert_explained(output):
    assert "Traceback" not in output and "a fault in triton-riscv" not in output, output
    found = re.search(r"^error: .+^log: ([^\n]+)\nnext: \S", output, re.MULTILINE | re.DOTALL)
    assert found, output
    assert Path(found[1]).parent.is_dir()


def actions(output):
    """The closing table, as {component: action}."""
    return dict(re.findall(r"(?m)^([\w-]+) +\S+ +([a-z ]+?) +[\d.]+ s *$", output))
