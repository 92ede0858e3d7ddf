"""Lists or runs the jobs of matrix.toml: `python -m ci.matrix [PATTERN ...]`."""

import argparse
import fnmatch
import itertools
import json
import os
import platform
import subprocess
import sys
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Job:
    name: str
    group: str
    python: str  # of the machine that runs the job
    vlen: int
    sessions: list[str]
    optional_components: list[str]


def jobs() -> list[Job]:
    groups = tomllib.loads((ROOT / "ci/matrix.toml").read_text("utf-8"))
    return [
        Job(
            f"{name}-py{python}-vlen{vlen}",
            name,
            _outer_python() if group.get("emulated-python") else python,
            vlen,
            group["sessions"],
            group.get("with", []),
        )
        for name, group in groups.items()
        for python, vlen in itertools.product(group["python"], group["vlen"])
    ]


def _outer_python() -> str:
    return ".".join(platform.python_version_tuple()[:2])


def run(job: Job) -> bool:
    """In an environment of its own, so that the checkout's `.venv` stays as it is."""
    venv = ROOT / "build/ci" / f"py{job.python}"
    env = os.environ | {"TRITON_VENV": str(venv), "TRITON_RISCV_VLEN": str(job.vlen)}
    nox = [sys.executable, "-m", "nox", "--stop-on-first-error", "--session"]
    python = sys.executable if job.python == _outer_python() else job.python
    added = [f"--with={name}" for name in job.optional_components]
    flags = ["--", "--locked", "--python", python, *added]
    # With a cached store, `bootstrap` may have nothing to do; `rebuild` always tries a kernel.
    commands = ([*nox, "bootstrap", *flags], [*nox, "rebuild", *flags], [*nox, *job.sessions])
    return all(subprocess.run(argv, cwd=ROOT, env=env).returncode == 0 for argv in commands)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m ci.matrix", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'x86-*-vlen128'")
    parser.add_argument("--list", action="store_true", help="print the jobs' names")
    parser.add_argument("--json", action="store_true", help="print them for GitHub Actions")
    arguments = parser.parse_args()
    names = [job.name for job in jobs()]
    for pattern in arguments.patterns:
        if not fnmatch.filter(names, pattern):
            parser.error(f"no job matches {pattern!r}; the jobs are {', '.join(names)}")
    chosen = [j for j in jobs() if any(fnmatch.fnmatch(j.name, p) for p in arguments.patterns)]
    if arguments.json:
        print(json.dumps({"include": [asdict(job) for job in chosen]}))
    elif arguments.list:
        print(*(job.name for job in chosen), sep="\n")
    else:
        passed = {job.name: run(job) for job in chosen}
        print(*(f"{n}: {'passed' if ok else 'FAILED'}" for n, ok in passed.items()), sep="\n")
        return not all(passed.values())
    return 0


if __name__ == "__main__":
    sys.exit(main())
