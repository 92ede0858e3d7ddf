"""The programs that tests start and that bootstrap does not bring.

A test may take EVERYWHERE for granted. For any other program it calls `need`, which leaves the
test out where the program is missing. CI fails instead, and has nothing else on its PATH.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from triton_riscv.tools import installed_tools

# What the README asks for, two shells, grep, sed and coreutils.
EVERYWHERE = (
    *("git", "sh", "bash", "grep", "sed", "[", "basename", "cat", "chmod", "cp", "cut", "date"),
    *("dirname", "echo", "env", "expr", "false", "head", "id", "ln", "ls", "mkdir", "mktemp", "mv"),
    *("printf", "pwd", "readlink", "realpath", "rm", "rmdir", "sleep", "sort", "tail", "tee"),
    *("test", "touch", "tr", "true", "uname", "uniq", "wc"),
)


@dataclass(frozen=True)
class Program:
    remedy: str
    trial: tuple[str, ...] = ()  # arguments that must succeed, if being there is not enough


def _debian(package):
    return Program(f"install it; on Debian: apt install {package}")


def _python(version):
    remedy = f"put Python {version} on PATH, with its venv module: uv python install {version}"
    return Program(remedy, ("-c", "import ensurepip"))


PROGRAMS = {
    "chromium": _debian("chromium"),
    "curl": _debian("curl"),
    "distcc": _debian("distcc"),
    "distccd": _debian("distcc"),
    "espeak-ng": _debian("espeak-ng"),
    "fish": _debian("fish"),
    "gcc": _debian("gcc libc6-dev"),
    "gdb-multiarch": _debian("gdb-multiarch"),
    "mount": _debian("mount"),
    "nsenter": _debian("util-linux"),
    **{f"python3.{minor}": _python(f"3.{minor}") for minor in range(11, 15)},
    "qemu_plugins": Program("run: nox -s bootstrap -- --with qemu-plugins"),
    "ssh": _debian("openssh-client"),
    "ssh-keygen": _debian("openssh-client"),
    "sshd": _debian("openssh-server"),
    "unshare": Program(
        "install util-linux and allow user namespaces, which containers often forbid; on Ubuntu: "
        "sysctl kernel.apparmor_restrict_unprivileged_userns=0",
        ("--user", "--map-root-user", "--mount", "--net", "true"),
    ),
}

# Optional components of the manifest, and the Python package that each brings.
COMPONENTS = {"flag-gems": "flag_gems", "transformers": "transformers"}
COMPONENTS |= {"program-test-tools": "openai"}

_USERS_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin"
_folder = tempfile.TemporaryDirectory(prefix="triton-riscv-programs-")
# A PATH that holds EVERYWHERE, `python3`, and what the running test has declared.
DECLARED_PATH = _folder.name
for _name in EVERYWHERE:
    if _found := shutil.which(_name):
        Path(DECLARED_PATH, _name).symlink_to(os.path.abspath(_found))
Path(DECLARED_PATH, "python3").symlink_to(os.path.realpath(sys.executable))


def in_ci():
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def need(name):
    """The path of a program of PROGRAMS, which is on DECLARED_PATH until the test ends."""
    program = PROGRAMS[name]
    found = installed_tools().entries.get(name) or shutil.which(name, path=_USERS_PATH)
    if not found or not _works(found, program.trial):
        (pytest.fail if in_ci() else pytest.skip)(_lack(name))
    link = Path(DECLARED_PATH, name)
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.abspath(found))
    return found


def need_component(name):
    """Leaves the test out unless this one of COMPONENTS is installed. CI fails instead."""
    if not importlib.util.find_spec(COMPONENTS[name]):
        (pytest.fail if in_ci() else pytest.skip)(_lack(name))


def _works(path, trial):
    return not trial or subprocess.run([path, *trial], capture_output=True).returncode == 0


def _lack(name):
    if name in COMPONENTS:
        return f"needs {name}: run: nox -s bootstrap -- --with {name}"
    return f"needs {name}: {PROGRAMS[name].remedy}"


def forget_needs():
    for name in PROGRAMS:
        Path(DECLARED_PATH, name).unlink(missing_ok=True)


def left_out(skipped_reports):
    """Lines that name each missing program, its remedy and its tests."""
    for lack in map(_lack, [*PROGRAMS, *COMPONENTS]):
        tests = [r.nodeid for r in skipped_reports if r.longrepr[2].endswith(lack)]
        if tests:
            yield lack
            cases = {}
            for test in sorted(tests):
                cases.setdefault(test.partition("[")[0], []).append(test)
            for function, each in cases.items():
                yield f"    {each[0]}" if len(each) == 1 else f"    {function} ({len(each)} cases)"
