"""Git's patch, merge and diff, run on copies of a few files in a folder of their own."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from triton_riscv_bootstrap.errors import BootstrapError

_SCRATCH = "triton-riscv-patch-"


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False

    @classmethod
    def read(cls, path: Path) -> "File | None":
        if not path.is_file():
            return None
        return cls(path.read_bytes(), bool(path.stat().st_mode & 0o100))


# Keyed by the path that a patch names. None is a file that does not exist.
Files = Mapping[str, File | None]


@dataclass(frozen=True)
class Applied:
    files: Files
    exact: bool  # every hunk was at the line that it names


@dataclass(frozen=True)
class Rejected:
    reasons: list[str]


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run git on `folder` alone. Inside another checkout, `git apply` skips files in silence."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {
        "GIT_CEILING_DIRECTORIES": str(folder.resolve().parent),
        "GIT_OPTIONAL_LOCKS": "0",
        "LC_ALL": "C",
    }
    # The user's settings know their trees, but must not shape what we read or write as a patch.
    if folder.name.startswith(_SCRATCH):
        environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "core.quotePath=false", *arguments]
    try:
        return subprocess.run(
            command, cwd=folder, env=environment, input=stdin, capture_output=True
        )
    except FileNotFoundError:
        raise BootstrapError("patching needs git, which is not on PATH", "install git") from None


def git_output(folder: Path, *arguments: str) -> bytes:
    done = git(folder, *arguments)
    if done.returncode:
        raise BootstrapError(
            f"git {arguments[0]} failed in {folder}: {os.fsdecode(done.stderr).strip()}",
            "mend that repository, then try again",
        )
    return done.stdout


def split_paths(output: bytes) -> list[str]:
    return [os.fsdecode(path) for path in output.split(b"\0") if path]


def _write(folder: Path, files: Files) -> None:
    for name, file in files.items():
        path = folder / name
        if file is None:
            path.unlink(missing_ok=True)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.executable else 0o644)


@contextmanager
def _folder(files: Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=_SCRATCH) as name:
        _write(Path(name), files)
        yield Path(name)


def touched_paths(text: bytes) -> tuple[str, ...] | Rejected:
    paths: set[str] = set()
    with _folder({}) as folder:
        # Only the reverse direction names the old path of a renamed file.
        for direction in ((), ("--reverse",)):
            done = git(folder, "apply", "--numstat", "-z", *direction, stdin=text)
            if done.returncode:
                return Rejected([os.fsdecode(done.stderr).strip().removeprefix("error: ")])
            paths.update(line.split("\t", 2)[2] for line in split_paths(done.stdout))
    return tuple(sorted(paths))


def apply_text(text: bytes, files: Files, *, reverse: bool = False) -> Applied | Rejected:
    """Apply a patch to `files`, which are all the files that it touches."""
    options = ["--verbose", "--reject", "--whitespace=nowarn", *(["--reverse"] if reverse else [])]
    with _folder(files) as folder:
        done = git(folder, "apply", *options, stdin=text)
        messages = os.fsdecode(done.stderr)
        if done.returncode:
            return Rejected(_reasons(messages, folder))
        return Applied(
            {name: File.read(folder / name) for name in files}, "(offset" not in messages
        )


def _reasons(messages: str, folder: Path) -> list[str]:
    reasons = []
    name, headers = "", iter(list[bytes]())
    for line in messages.splitlines():
        if found := re.fullmatch(r"Applying patch (.+) with \d+ rejects?\.\.\.", line):
            name = found[1]
            rejects = File.read(folder / f"{name}.rej") or File(b"")
            headers = iter(re.findall(rb"^@@ .*? @@", rejects.content, re.MULTILINE))
        elif found := re.fullmatch(r"Rejected hunk #(\d+)\.", line):
            header = os.fsdecode(next(headers, b""))
            reasons.append(f"{name}: hunk #{found[1]} ({header}) does not match")
        elif found := re.fullmatch(r"error: (.+): No such file or directory", line):
            reasons.append(f"{found[1]}: hunk #1 has no such file to change")
        elif found := re.fullmatch(r"error: (.+): already exists in working directory", line):
            reasons.append(f"{found[1]}: hunk #1 creates a file that exists already")
    return reasons or [messages.strip()]


def merge(ancestor: File | None, ours: File | None, theirs: File | None) -> File | None:
    """Both sides' changes in one file, or None if they collide."""
    if ancestor is None or ours is None or theirs is None:
        return None
    with _folder({"ours": ours, "ancestor": ancestor, "theirs": theirs}) as folder:
        done = git(folder, "merge-file", "--stdout", "ours", "ancestor", "theirs")
    executable = theirs.executable if ours.executable == ancestor.executable else ours.executable
    return None if done.returncode else File(done.stdout, executable)


def difference(before: Files, after: Files) -> bytes:
    with _folder(before) as folder:
        git_output(folder, "init", "--quiet", "--template=")
        git_output(folder, "add", "--all", "--force")
        old = git_output(folder, "write-tree").decode().strip()
        # Without its index git cannot take a new file of the same size and time for the old one.
        (folder / ".git" / "index").unlink(missing_ok=True)
        _write(folder, after)
        git_output(folder, "add", "--all", "--force")
        return git_output(folder, "diff", "--cached", "--binary", "--no-renames", old)
