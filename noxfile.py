"""Thin sessions over bootstrap/. Flags go after `--`, as in `nox -s bootstrap -- --dry-run`."""

import argparse
import fcntl
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(
        f"error: triton-riscv needs Python 3.11 or later, and this nox runs on {sys.executable}, "
        f"which is 3.{sys.version_info[1]}\n"
        "next: Install nox with a newer one, such as: uv tool install --python 3.11 nox"
    )

import tomllib

import nox

ROOT = Path(__file__).resolve().parent
# The rows of `bench` that need transformers, and those that use QEMU even if the target is a board.
LANGUAGE_ROWS = {"decode", "prefill", "perplexity", "trust-llama", "trust-matrix", "divergence"}
LANGUAGE_ROWS |= {"prompt", "prompt-larger", "vision", "fidelity", "generation", "quality", "tasks"}
COUNTED_ROWS = {"field", "rva23", "rva23-half", "vlen128", "vlen1024", "peers", "traffic", "mca"}
COUNTED_ROWS |= {"spellings", "peak", "cores", "streams", "trust", "trust-llama"}
COUNTED_ROWS |= {"peers-tuned", "decode", "prefill", "resnet"}
COUNTED_ROWS |= {"matrix", "trust-matrix", "prompt", "prompt-larger", "vision"}
COUNTED_ROWS |= {"generation", "tasks"}
TORCH_TESTS = ["tests/torch_backend", "tests/export", "tests/backend/compat"]
TORCH_TESTS += ["tests/kernels/test_inductor.py"]
nox.options.default_venv_backend = "none"
nox.options.sessions = ["bootstrap"]


def locked_requirements() -> list[str] | None:
    """The bootstrapper's own packages, with the digests that the lock has for this machine."""
    try:
        pins = json.loads((ROOT / "toolchain.lock").read_bytes())["pins"]
        entry = pins[f"bootstrap-packages/prebuilt/{platform.machine()}"]
    except (OSError, ValueError, KeyError):
        return None
    digests: dict[str, str] = {}
    for file in entry["files"]:
        digests[file["name"]] = f"{digests.get(file['name'], '')} --hash=sha256:{file['sha256']}"
    named = ((package, package.partition("==")[0]) for package in entry["packages"])
    return [package + digests[name] for package, name in named if name in digests]


def engine(session: nox.Session) -> Path:
    """A Python that can run the bootstrapper, made once for each set of locked packages."""
    requirements = locked_requirements()
    if requirements is None:
        if session.name != "lock":
            session.error("toolchain.lock is missing or damaged: restore it, or run `nox -s lock`")
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        requirements = project["dependencies"]
    interpreter = os.path.realpath(sys.executable)
    wanted = hashlib.sha256(repr([interpreter, requirements]).encode()).hexdigest()
    folder = ROOT / ".nox" / f"engine-{sys.version_info.major}.{sys.version_info.minor}"
    python, stamp = folder / "bin/python", folder / "made-for"
    folder.parent.mkdir(exist_ok=True)
    with (folder.parent / "engine.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            session.log(f"Waiting for another nox in {ROOT} to install the bootstrapper")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            install_engine(session, folder, requirements)
            stamp.write_text(wanted)
    return python


def bundled_wheels(session: nox.Session, scratch: Path) -> Path | None:
    """The folder in which pip finds the bootstrapper's packages, if --from names a bundle."""
    parser = argparse.ArgumentParser(prog="nox", add_help=False, allow_abbrev=False)
    parser.add_argument("--from", dest="bundle")
    if not (named := parser.parse_known_args(session.posargs)[0].bundle):
        return None
    bundle = Path(session.invoked_from, os.path.expanduser(named))
    if bundle.is_dir():
        return bundle / "wheels"
    scratch.mkdir(exist_ok=True)
    try:
        with tarfile.open(bundle) as tar:
            for member in tar:
                if Path(member.name).parent.name == "wheels" and (file := tar.extractfile(member)):
                    (scratch / Path(member.name).name).write_bytes(file.read())
    except (OSError, EOFError, tarfile.TarError) as error:
        session.error(
            f"\nerror: cannot read the bundle {bundle}: {error}\n"
            "next: Give --from what `triton-riscv bundle` wrote."
        )
    return scratch


def install_engine(session: nox.Session, folder: Path, requirements: list[str]) -> None:
    session.log("Installing the bootstrapper's own packages, once")
    listing, log = folder.with_name(f"{folder.name}.txt"), folder.with_name(f"{folder.name}.log")
    listing.write_text("\n".join(requirements))
    pip = [str(folder / "bin/python"), "-I", "-m", "pip", "install", "--no-compile"]
    pip += ["--disable-pip-version-check", "--no-cache-dir", "--requirement", str(listing)]
    if mirrors := os.environ.get("TRITON_RISCV_MIRROR_PYPI", "").split():
        pip += ["--index-url", mirrors[0], *(f"--extra-index-url={url}" for url in mirrors[1:])]
    if "--offline" in session.posargs:
        pip.append("--no-index")
    if wheels := bundled_wheels(session, folder.with_name(f"{folder.name}-wheels")):
        pip += ["--find-links", wheels.as_uri()]
    # virtualenv comes with nox and, unlike Debian's venv module, always has a pip to give.
    create = [sys.executable, "-E", "-m", "virtualenv", "--no-periodic-update", str(folder)]
    with log.open("wb") as output:
        for command in (create, pip):
            if subprocess.run(command, stdout=output, stderr=output).returncode:
                shutil.rmtree(folder, ignore_errors=True)
                cause = "\n  ".join(log.read_text(errors="replace").splitlines()[-4:])
                session.error(
                    f"\nerror: cannot install the bootstrapper's packages:\n  {cause}\nlog: {log}\n"
                    "next: Check the network and the disk, or set TRITON_RISCV_MIRROR_PYPI."
                )
    site = next(folder.glob("lib/python*/site-packages"))
    (site / "bootstrap.pth").write_text(os.path.relpath(ROOT / "bootstrap", site) + "\n")


def command_line(session: nox.Session, *arguments: str) -> list[str]:
    return [str(engine(session)), "-I", "-m", "triton_riscv_bootstrap", *arguments]


def forward(session: nox.Session) -> None:
    """Runs the subcommand of the session's name, where the user typed it."""
    command = command_line(session, session.name, *session.posargs)
    with session.chdir(session.invoked_from):
        session.run(*command, log=False)


def bootstrapped(session: nox.Session, *flags: str) -> Path:
    """Brings the toolchain up to date, and returns its Python environment."""
    session.run(*command_line(session, "bootstrap", *flags), log=False)
    variables = subprocess.check_output(command_line(session, "env", "--json"))
    return Path(json.loads(variables)["TRITON_VENV"])


def pytest(session: nox.Session, environment: Path, *arguments: str, target: str) -> None:
    command = [str(environment / "bin/python"), "-m", "pytest", "--numprocesses=logical"]
    command.append("--dist=worksteal")  # keeps a file on one worker, which makes its fixtures once
    # The tests start many interpreters, each of which would compile all that it imports.
    env = {"TRITON_RISCV_TARGET": target, "PYTHONDONTWRITEBYTECODE": None}
    env["OMP_WAIT_POLICY"] = "passive"  # each core has a worker, so torch's threads must not spin
    session.run(*command, *arguments, *session.posargs, env=env)


def run_lit(session: nox.Session, environment: Path, *arguments: str) -> None:
    tools = json.loads((environment / "share/triton-riscv/tools.json").read_bytes())
    session.run(
        *(str(environment / "bin/lit"), "--succinct", "--verbose", *arguments),
        f"--param=bin={Path(tools['opt']).parent}",
        f"--param=llvm={Path(tools['llvm_bin']).parent}",
    )


@nox.session
def bootstrap(session: nox.Session) -> None:
    """Fetch, build and verify the toolchain, and set up .venv."""
    forward(session)


@nox.session
def rebuild(session: nox.Session) -> None:
    """Rebuild what has changed, say why, and verify."""
    forward(session)


@nox.session
def verify(session: nox.Session) -> None:
    """Check every download and installed file, and use each component."""
    forward(session)


@nox.session
def lock(session: nox.Session) -> None:
    """Write toolchain.lock for toolchain.yaml."""
    forward(session)


@nox.session
def test(session: nox.Session) -> None:
    """Run lit and pytest. With arguments, run only pytest, with them."""
    environment = bootstrapped(session)
    if not session.posargs:
        run_lit(session, environment, "native/test")
    pytest(session, environment, target=os.environ.get("TRITON_RISCV_TARGET", "native"))


@nox.session(name="test-quick")
def test_quick(session: nox.Session) -> None:
    """Run lit, and the tests that tests/quick.txt lists: a little of every part."""
    environment = bootstrapped(session)
    run_lit(session, environment, "native/test")
    pytest(session, environment, "@tests/quick.txt", target="native")


@nox.session(name="test-slow")
def test_slow(session: nox.Session) -> None:
    """Run all that `test` leaves out, which takes hours."""
    optional: tuple[str, ...] = ("--with=qemu-plugins", "--with=transformers", "--with=flag-gems")
    optional += ("--with=program-test-tools",)
    target = os.environ.get("TRITON_RISCV_TARGET", "native")
    pytest(session, bootstrapped(session, *optional), "-m", "slow", target=target)


@nox.session
def lit(session: nox.Session) -> None:
    """Rebuild what has changed, and run the lit tests, or those named."""
    environment = bootstrapped(session)
    with session.chdir(session.invoked_from):
        named = any(os.path.exists(word) for word in session.posargs)
        paths = [] if named else [str(ROOT / "native/test")]
        run_lit(session, environment, *paths, *session.posargs)


@nox.session(name="test-qemu")
def test_qemu(session: nox.Session) -> None:
    """Run the kernel tests as RISC-V code under QEMU."""
    pytest(session, bootstrapped(session), "-m", "kernel and not slow", target="qemu")


@nox.session(name="test-torch")
def test_torch(session: nox.Session) -> None:
    """Run the models' tests with PyPI's torch: `-- 2.14`, or `-- newest`. The rest is pytest's."""
    version = session.posargs.pop(0) if session.posargs else ""
    if not re.fullmatch(r"newest|\d+(\.\d+)+", version):
        session.error("name a version of torch, as in `nox -s test-torch -- 2.14`, or `newest`")
    environment = ROOT / f".nox/torch-{version}"
    if not environment.exists():
        session.run(sys.executable, "-m", "virtualenv", "--quiet", str(environment))
    wanted = "torch" if version == "newest" else f"torch=={version}.*"
    session.run(str(environment / "bin/pip"), "install", "--quiet", "--upgrade", wanted)
    flags = ["--locked", "--source=torch=system", "--with=qemu-plugins,transformers"]
    session.run(*command_line(session, "bootstrap", *flags), env={"TRITON_VENV": str(environment)})
    pytest(session, environment, *TORCH_TESTS, target="native")


@nox.session(name="test-native")
def test_native(session: nox.Session) -> None:
    """Build an emulated riscv64 host, and bootstrap and run kernels inside it."""
    python = bootstrapped(session) / "bin/python"
    session.run(str(python), "-m", "ci.native", *session.posargs)


@nox.session(name="test-hosts")
def test_hosts(session: nox.Session) -> None:
    """Bootstrap and run kernels in another PC's Debian: `-- x86` or `-- aarch64`."""
    python = bootstrapped(session) / "bin/python"
    session.run(str(python), "-m", "ci.native.other_pcs", *session.posargs)


@nox.session
def wheel(session: nox.Session) -> None:
    """Build the x86-64 wheel that has the whole toolchain inside, in dist/."""
    command = [str(engine(session)), "-P", "-m", "ci.wheel", *session.posargs]
    with session.chdir(session.invoked_from):
        session.run(*command, env={"PYTHONPATH": str(ROOT)})


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the generated code, the compiler and the launcher."""
    words = set(session.posargs)
    baseline = {"--check", "--write-baseline"} & words
    over_ssh = os.environ.get("TRITON_RISCV_TARGET", "").strip().startswith("ssh://")
    only_times = over_ssh and not (baseline or COUNTED_ROWS & words)
    counts = platform.machine() != "riscv64" and not only_times
    flags = ["--with", "qemu-plugins"] if counts else []
    flags += ["--with", "transformers"] if LANGUAGE_ROWS & words else []
    python = bootstrapped(session, *flags) / "bin/python"
    if counts and not baseline:
        install = command_line(session, "bootstrap", "--manifest", "bench/tools.yaml")
        session.run(*install, env={"TRITON_VENV": str(ROOT / ".nox/bench")}, log=False)
    session.run(str(python), "-m", "bench", *session.posargs)


def linters(session: nox.Session, *flags: str) -> Path:
    """Installs the pinned tools of .ci/lint.yaml, and returns the folder of their programs."""
    install = command_line(session, "bootstrap", "--manifest", ".ci/lint.yaml", *flags)
    session.run(*install, env={"TRITON_VENV": str(ROOT / ".nox/lint")}, log=False)
    return ROOT / ".nox/lint/bin"


@nox.session
def tidy(session: nox.Session) -> None:
    """Run clang-tidy on the newer C++ files, or on those named."""
    linters(session, "--with", "clang-tidy")
    python = bootstrapped(session) / "bin/python"
    with session.chdir(session.invoked_from):
        session.run(str(python), str(ROOT / ".ci/tidy.py"), *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff, mypy in strict mode, import-linter, clang-format and actionlint."""
    programs = linters(session)
    session.run(str(programs / "ruff"), "check")
    session.run(str(programs / "ruff"), "format", "--check")
    session.run(str(programs / "mypy"))
    for recipe in sorted(ROOT.glob("recipes/*-*/*.py")):
        session.run(str(programs / "mypy"), str(recipe.relative_to(ROOT)))
    if (programs / "lint-imports").exists():  # there is no wheel for riscv64
        packages = {"PYTHONPATH": "backend:bootstrap"}
        session.run(str(programs / "lint-imports"), "--no-cache", "--no-logo", env=packages)
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output([*listed, "*.c", "*.h", "*.cpp"], text=True).split("\0")
    session.log("clang-format --dry-run --Werror, on every C and C++ file")
    sources = filter(os.path.isfile, names)
    session.run(str(programs / "clang-format"), "--dry-run", "--Werror", *sources, log=False)
    if (programs / "actionlint").exists():  # conda-forge has no build for riscv64
        session.run(str(programs / "actionlint"))
