"""The emulated host: Debian's files for some architecture as the root of a private namespace.

It needs no root, and changes nothing outside the store: its mounts, and the rule that hands
foreign programs to QEMU, exist only in that namespace. It has no network.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from triton_riscv_bootstrap import files, process, project
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import execute, plan
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.model.host import choose_host
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

HOME = Path("/home/user")
CHECKOUT = HOME / "triton-riscv"
_CROSS = Path("/cross")
_NAMESPACE = ["unshare", "--user", "--map-root-user", "--mount", "--net"]


@dataclass(frozen=True)
class EmulatedHost:
    arch: str
    system: Path  # Debian's files, a result in the store
    folder: Path  # what lasts between runs: the home folder, with its own checkout and store
    qemu: Path
    llvm: Path  # this machine's, to compile with
    binds: dict[Path, Path] = field(default_factory=dict)  # more folders, by their path inside

    @classmethod
    def prepare(cls, name: str, store: Store, reporter: Reporter, tools: Mapping[str, Any]) -> Self:
        """`name` is a component of ci/hosts.yaml."""
        root, qemu = _install(name, store, reporter), Path(tools["qemu"])
        assert root.pin.debian_root
        if root.pin.debian_root == "aarch64":
            qemu = _install("qemu-aarch64", store, reporter).result / "usr/bin/qemu-aarch64"
        llvm = Path(tools["llvm_bin"]).resolve().parent
        host = cls(root.pin.debian_root, root.result, store.builds / name, qemu, llvm)
        host._copy_checkout()
        return host

    @property
    def checkout(self) -> Path:
        return self.folder / "home" / CHECKOUT.name

    def _copy_checkout(self) -> None:
        """A copy, so that the host has a `.venv` of its own."""
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = process.run(listing, cwd=project.ROOT).split("\0")
        self.checkout.mkdir(parents=True, exist_ok=True)
        for old in self.checkout.iterdir():
            if old.name != ".venv":
                files.remove(old)
        for name in names:
            if (project.ROOT / name).is_file():
                (self.checkout / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(project.ROOT / name, self.checkout / name)

    def add_cross_launcher(self) -> Path:
        """A compiler launcher that, like distcc, gives each job to a faster compiler: ours.

        Configuring, TableGen and linking stay with the host's own programs.
        """
        cross = self.folder / "cross"
        (cross / "lib").mkdir(parents=True, exist_ok=True)
        linked = process.run(["ldd", self.llvm / "bin/clang"])
        libraries = [Path(path) for path in re.findall(r"(?m)(?:=> |^\s)(/.*) \(0x", linked)]
        for library in libraries:
            if not library.resolve().is_relative_to(self.llvm):
                shutil.copyfile(library, cross / "lib" / library.name)
        loader = next(library.name for library in libraries if library.name.startswith("ld-"))
        (cross / "lib" / loader).chmod(0o755)
        start = f"{_CROSS}/lib/{loader} --library-path {_CROSS}/llvm/lib:{_CROSS}/lib"
        flags = f"-no-canonical-prefixes --no-default-config --target={self.arch}-linux-gnu"
        script = "#!/bin/sh\nname=${1##*/}\nshift\n"
        script += f'exec {start} {_CROSS}/llvm/bin/"$name" {flags} "$@"\n'
        files.write_atomically(cross / "bin/launcher", script, executable=True)
        self.binds.update({_CROSS: cross, _CROSS / "llvm": self.llvm})
        return _CROSS / "bin/launcher"

    def bootstrap(self, store: Store, *flags: str) -> None:
        """With this machine's downloads, which must have what the host needs."""
        self.binds[HOME / ".cache/triton-riscv/downloads"] = store.downloads
        command = ["python3", "-m", "triton_riscv_bootstrap", "bootstrap"]
        command += ["--reset", "--locked", "--offline", *flags]
        if self.arch != "x86_64":
            command.append(f"--launcher={self.add_cross_launcher()}")
        self.run(command, {"PYTHONPATH": str(CHECKOUT / "bootstrap")})

    def run(self, command: list[str], variables: Mapping[str, str] | None = None) -> None:
        description = {
            "root": str(self.folder / "root"),
            "arch": self.arch,
            "qemu": str(self.qemu),
            "etc": str(self.system / "etc"),
            "binds": {
                "/usr": str(self.system / "usr"),
                str(HOME): str(self.folder / "home"),
                **{str(inside): str(outside) for inside, outside in self.binds.items()},
                "/dev": "/dev",
                "/proc": "/proc",
                "/sys": "/sys",  # torch counts the processors there
            },
            "folder": str(CHECKOUT),
            "command": command,
        }
        env = {"PATH": "/usr/bin", "HOME": str(HOME), "LC_ALL": "C.UTF-8"}
        enter = [sys.executable, "-I", str(Path(__file__).with_name("enter.py"))]
        settings = {"HOST": json.dumps(description | {"env": env | dict(variables or {})})}
        if subprocess.run([*_NAMESPACE, *enter], env=os.environ | settings).returncode:
            raise BootstrapError(
                f"this failed in the emulated host: {shlex.join(command)}",
                f"Its output is above, and {HOME} there is {self.folder / 'home'} here. "
                "The session's flag --shell opens a shell in it.",
            )


def _install(name: str, store: Store, reporter: Reporter) -> Recipe:
    pins, here = manifest.load(project.ROOT / "ci/hosts.yaml"), Path(sys.prefix)
    workspace = Workspace(pins, store, choose_host(None, None, here), reporter, here)
    with store.in_use(reporter):
        recipes = plan.make(workspace, only=name)
        execute.run(workspace, recipes, {})
    reporter.close()
    return recipes[-1]


def check_namespaces() -> None:
    trial = [*_NAMESPACE, "mount", "-t", "binfmt_misc", "none", "/proc/sys/fs/binfmt_misc"]
    try:
        process.run(trial)
    except BootstrapError as error:
        raise BootstrapError(
            f"this machine cannot make a user namespace with its own binfmt_misc: {error.cause}",
            "It takes Linux 6.7 or later, util-linux, and unprivileged user namespaces (on Ubuntu, "
            "kernel.apparmor_restrict_unprivileged_userns=0).",
        ) from error


def run_session(
    run: Callable[[Store, Reporter, argparse.Namespace, list[str]], None],
    parser: argparse.ArgumentParser,
) -> int:
    """Gives `run` the flags that the parser knows, and the rest. Returns the exit status."""
    store = Store()
    reporter = Reporter(store.logs)
    try:
        run(store, reporter, *parser.parse_known_args())
    except BootstrapError as error:
        reporter.failure(error)
        return 1
    return 0
