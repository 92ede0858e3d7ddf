"""Adds the toolchain of this environment to the plain wheel, and checks the result."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from ci.wheel import licences
from ci.wheel.contents import Contents
from triton_riscv_bootstrap import process, project
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.engine import plan
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.model.environment_state import Choices, read_state
from triton_riscv_bootstrap.model.host import choose_host
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

PLATFORM = "manylinux_2_35_x86_64"  # the first with the libstdc++ that the pinned LLVM needs
MOST_BYTES = 160_000_000
_TOOLS = "triton_riscv_tools"


def _run_module(*arguments: str | Path) -> str:
    fixed_dates = {"SOURCE_DATE_EPOCH": os.environ.get("SOURCE_DATE_EPOCH", "1580601600")}
    return process.run([sys.executable, "-m", *arguments], cwd=project.ROOT, env=fixed_dates)


def _toolchain(store: Store, reporter: Reporter) -> dict[str, Recipe]:
    here = Path(sys.prefix)
    choices = Choices(**read_state(here)["choices"])
    pins, host = manifest.load(project.MANIFEST), choose_host(None, None, here)
    workspace = Workspace(pins, store, host, reporter, here, choices, locked=True)
    return {recipe.name: recipe for recipe in plan.make(workspace)}


def _plain_wheel(scratch: Path) -> Path:
    """Returns the folder in which it is unpacked."""
    _run_module("hatchling", "build", "--target=wheel", f"--directory={scratch}")
    _run_module("wheel", "unpack", f"--dest={scratch / 'unpacked'}", *scratch.glob("*.whl"))
    return next((scratch / "unpacked").iterdir())


def _describe_as_platform_wheel(info: Path) -> None:
    """Only the commands that manage a toolchain need the bootstrapper's packages."""

    def optional(line: re.Match[str]) -> str:
        marker = f"({line['marker'].strip()}) and " if line["marker"] else ""
        return f"{line['requirement']}; {marker}extra == '{project.EXTRA}'"

    requirement = r"(?m)^(?P<requirement>Requires-Dist: [^;\n]+)(;(?P<marker>.*))?"
    headers, _, body = (info / "METADATA").read_text("utf-8").partition("\n\n")
    headers = re.sub(requirement, optional, headers.rstrip("\n"))
    headers += f"\nProvides-Extra: {project.EXTRA}\nRequires-Dist: numpy\n"
    (info / "METADATA").write_text(f"{headers}\n{body}", "utf-8")
    text = (info / "WHEEL").read_text().replace("Purelib: true", "Purelib: false")
    (info / "WHEEL").write_text(text.replace("py3-none-any", f"py3-none-{PLATFORM}"))


def _check(wheel: Path) -> None:
    lines = _run_module("auditwheel", "show", wheel).splitlines()
    report = " ".join(line for line in lines if "with riscv64 architecture" not in line)
    needed = re.search(r'following platform tag: "manylinux_2_(\d+)_x86_64"', report)
    if not needed or int(needed[1]) > int(PLATFORM.split("_")[2]):
        raise BootstrapError(f"the wheel is not {PLATFORM}: {report}", "Bundle what it names.")
    if (size := wheel.stat().st_size) > MOST_BYTES:
        raise BootstrapError(f"the wheel has {size:,} bytes", f"The limit is {MOST_BYTES:,}.")


def build(toolchain: dict[str, Recipe], scratch: Path, output: Path) -> Path:
    root = _plain_wheel(scratch)
    (info,) = root.glob("*.dist-info")
    contents = Contents(toolchain, root / _TOOLS)
    contents.write()
    licences.write(toolchain, contents.originals, info / "licenses/bundled")
    (root / f"{_TOOLS}.pth").write_text(f"import {_TOOLS}\n")
    _describe_as_platform_wheel(info)
    _run_module("wheel", "pack", f"--dest-dir={scratch}", root)
    (wheel,) = scratch.glob(f"*{PLATFORM}.whl")
    _check(wheel)
    output.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(wheel, output / wheel.name))


def main() -> int:
    output, store = Path(sys.argv[1]), Store()
    reporter = Reporter(store.logs)
    try:
        with store.in_use(reporter), tempfile.TemporaryDirectory() as scratch:
            wheel = build(_toolchain(store, reporter), Path(scratch), output)
    except BootstrapError as error:
        reporter.failure(error)
        return 1
    finally:
        reporter.close()
    print(f"Wrote {wheel}, {wheel.stat().st_size / 1e6:.0f} MB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
