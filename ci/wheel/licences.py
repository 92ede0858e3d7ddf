"""The licence of all that the wheel bundles, and a list that says where each source is."""

import itertools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from conda_package_streaming.package_streaming import stream_conda_component

from triton_riscv.export.c_libraries import HEADER_FOLDERS
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model.lockfile import LockedFile

_LINKED_IN = ("mlir",)  # conda packages whose archives are part of our own programs
_COPYRIGHT = "usr/share/doc/*/copyright"
_REGISTRIES = {"conda": "conda-forge", "debian": "Debian", "pypi": "PyPI"}
_INTRODUCTION = """\
This wheel bundles files of the packages below. The folder of a package's name has its licence.
`gcc-14-cross-base` has that of libgcc for riscv64, and `base-files` the texts that others only
name. Each registry publishes the source of its packages under these names and versions. QEMU is
built from Debian's source by triton_riscv_bootstrap/data/recipes/qemu, and Triton has the changes
in triton_riscv_bootstrap/data/patches.

"""


def write(toolchain: Mapping[str, Recipe], bundled: list[Path], folder: Path) -> None:
    """`bundled` are the programs and libraries that were copied from the results."""
    packages: list[LockedFile] = []
    for recipe in toolchain["llvm"], toolchain["qemu-build-tools"]:
        for package in _conda_owners(recipe, set(bundled)):
            _from_conda(_download(recipe, package), folder / package.name)
            packages.append(package)
    for component, members in {
        "sysroot": [_COPYRIGHT],
        "qemu-plugins": ["*/COPYING", "*/COPYING.LIB", "*/LICENSE"],
        "triton": ["*.dist-info/licenses/*"],
        "licence-texts": [_COPYRIGHT, "usr/share/common-licenses/*GPL-[0-9]*"],
        **{library: ["*/LICENSE*", "*/COPYING", "*/README.ijg"] for library in HEADER_FOLDERS},
    }.items():
        recipe = toolchain[component]
        for package in recipe.files:
            packages.append(package)
            if not package.name.startswith("libgcc"):  # theirs is in gcc-14-cross-base
                archive = _download(recipe, package)
                Steps(recipe).unpack(archive, folder / package.name, only=members)
    lines = {f"{p.name} {p.version}, from {_REGISTRIES[p.registry]}\n" for p in packages}
    (folder / "BUNDLED.txt").write_text(_INTRODUCTION + "".join(sorted(lines)))


def _download(recipe: Recipe, package: LockedFile) -> Path:
    return recipe.workspace.downloader.fetch(package, recipe.pin)


def _conda_owners(recipe: Recipe, files: set[Path]) -> Iterator[LockedFile]:
    locked = {file.name: file for file in recipe.files}
    for path in sorted(recipe.result.glob("conda-meta/*.json")):
        record = json.loads(path.read_bytes())
        installed = {recipe.result.resolve() / name for name in record["files"]}
        if installed & files or record["name"] in _LINKED_IN:
            yield locked[record["name"]]


def _from_conda(package: Path, folder: Path) -> None:
    # Older packages have their licences in the second part, with the files to install.
    parts = (stream_conda_component(package, component=part) for part in ("info", "pkg"))
    for tar, member in itertools.chain.from_iterable(parts):
        if "/licenses/" in member.name and member.isfile():
            path = folder / member.name.partition("/licenses/")[2]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(tar.extractfile(member).read())
    if not folder.is_dir():
        raise BootstrapError(f"{package.name} has no licence", "Do not bundle its files.")
