"""Solves and installs conda-forge packages, through py-rattler."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import addresses
from triton_riscv_bootstrap.fetch.network import every_source_failed
from triton_riscv_bootstrap.model.host import CONDA_SUBDIRS
from triton_riscv_bootstrap.model.lockfile import LockedFile

if TYPE_CHECKING:
    from rattler.platform.subdir import Subdir

T = TypeVar("T")
_OLDEST_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def solve(specs: list[str], arch: str, cache: Path) -> list[LockedFile]:
    import rattler

    build = rattler.BuildString("0")
    host = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in _OLDEST_HOST.items()
    ]

    def ask(channel: str) -> Coroutine[None, None, list["rattler.RepoDataRecord"]]:
        gateway = rattler.Gateway(cache_dir=cache)
        return rattler.solve(
            [channel], specs, gateway=gateway, platforms=_subdirs(arch), virtual_packages=host
        )

    return [
        LockedFile(
            "conda",
            record.name.normalized,
            str(record.version),
            f"{record.subdir}/{record.file_name}",
            record.size,
            (record.sha256 or b"").hex(),
        )
        for record in _first_answer(ask, f"a set of conda packages for {arch}")
    ]


def versions(name: str, arch: str, cache: Path, *, offline: bool) -> set[str]:
    import rattler

    if offline:
        raise BootstrapError(f"cannot list {name}'s versions offline", "Leave --offline out.")

    async def ask(channel: str) -> set[str]:
        gateway = rattler.Gateway(cache_dir=cache)
        found = await gateway.query([channel], _subdirs(arch), [name], recursive=False)
        return {str(record.version) for records in found for record in records}

    return _first_answer(ask, f"the versions of {name}")


def _subdirs(arch: str) -> list["Subdir"]:
    from rattler.platform.subdir import Subdir

    return [Subdir(CONDA_SUBDIRS[arch]), Subdir("noarch")]


def _first_answer(ask: Callable[[str], Coroutine[None, None, T]], what: str) -> T:
    """A channel that has no solution has answered, so the network is then not at fault."""
    from rattler.exceptions import InvalidMatchSpecError, SolverError

    failures, refusals = [], []
    for channel in addresses.conda_channels():
        try:
            return asyncio.run(ask(channel))
        except (SolverError, InvalidMatchSpecError) as error:
            refusals.append(str(error).strip())
        except Exception as error:  # rattler's errors have no common base
            failures.append(f"{channel}: {str(error).strip()}")
    if refusals:
        raise BootstrapError(
            f"conda-forge does not have {what} as asked:\n{refusals[0]}",
            "Change those versions in the manifest.",
        )
    raise every_source_failed(what, "conda", failures)


def install(packages: list[Path], prefix: Path, final_prefix: Path, scratch: Path) -> None:
    """Links checked package files into `prefix`, with `final_prefix` written into them."""
    import rattler

    async def link() -> None:
        records = [await rattler.RepoDataRecord.from_package_archive(path) for path in packages]
        # A cache of its own, dropped afterwards, so the result shares its files with nothing.
        await rattler.install(
            records,
            prefix,
            cache_dir=scratch / "conda",
            alternative_target_prefix=final_prefix,
            execute_link_scripts=False,
            show_progress=False,
        )

    try:
        asyncio.run(link())
    except Exception as error:
        raise BootstrapError(
            f"cannot install the conda packages: {error}",
            "Check that the store's disk has room, then run the command again.",
        ) from error
