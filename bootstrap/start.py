"""`python3 bootstrap/start.py --offline --from BUNDLE` bootstraps with neither nox nor pip.

It takes the bootstrapper's own packages from the bundle, for this one run.
"""

import argparse
import hashlib
import io
import json
import platform
import posixpath
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

_LOCK = Path(__file__).resolve().parents[1] / "toolchain.lock"


def _read(bundle: Path, name: str) -> bytes:
    if bundle.is_dir():
        return (bundle / name).read_bytes()
    with tarfile.open(bundle) as tar:
        for member in tar:
            if posixpath.normpath(member.name) == name and (file := tar.extractfile(member)):
                return file.read()
    raise ValueError(f"it lacks {name}")


def _unpack(name: str, content: bytes, folder: Path) -> None:
    """Into folder/lib, which is also where PyYAML's source distribution has its package."""
    if name.endswith(".whl"):
        zipfile.ZipFile(io.BytesIO(content)).extractall(folder / "lib")
        return
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        for member in tar:
            path = folder / member.name.partition("/")[2]
            if path.is_relative_to(folder / "lib") and (file := tar.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.read())


def _take_packages(bundle: Path, folder: Path) -> None:
    contents = json.loads(_read(bundle, "bundle.json"))
    arch, python = platform.machine(), "{}.{}".format(*sys.version_info)
    if (contents["arch"], contents["python"]) != (arch, python):
        made_for = f"{contents['arch']} and Python {contents['python']}"
        raise ValueError(f"it is for {made_for}, not for {arch} and Python {python}")
    pin = f"bootstrap-packages/prebuilt/{arch}"
    locked = json.loads(_LOCK.read_bytes())["pins"][pin]["files"]
    digests = {file["sha256"] for file in locked}
    theirs = {file["sha256"] for file in contents["pins"].get(pin, {}).get("files", [])}
    if not (held := theirs & contents["members"].keys()) or held - digests:
        raise ValueError(f"it does not have the bootstrapper's packages as {_LOCK} pins them")
    for digest in sorted(held):
        name = contents["members"][digest]
        content = _read(bundle, name)
        if hashlib.sha256(content).hexdigest() != digest:
            raise ValueError(f"sha256 mismatch for {name}")
        _unpack(name, content, folder)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"error: triton-riscv needs Python 3.11 or later, not {platform.python_version()}")
    parser = argparse.ArgumentParser(epilog="The rest goes to bootstrap.", allow_abbrev=False)
    parser.add_argument("--from", dest="bundle", type=Path, required=True)
    bundle = parser.parse_known_args()[0].bundle.expanduser()
    with tempfile.TemporaryDirectory() as folder:
        try:
            _take_packages(bundle, Path(folder))
        except (OSError, EOFError, KeyError, ValueError, tarfile.TarError) as error:
            python = "{}.{}".format(*sys.version_info)
            sys.exit(
                f"error: cannot start from the bundle {bundle}: {error}\n"
                f"next: In a checkout of this commit, run `triton-riscv bundle "
                f"--host {platform.machine()} --python {python}`, and copy its file here."
            )
        sys.path.insert(1, f"{folder}/lib")
        from triton_riscv_bootstrap import cli

        return cli.main(["bootstrap", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
