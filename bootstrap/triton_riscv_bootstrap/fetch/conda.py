"""Solves and installs conda-forge packages, through py-rattler."""

import asyncio
from pathlib import Path

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import addresses
from triton_riscv_bootstrap.fetch.network import every_source_failed
from triton_riscv_bootstrap.model.host import CONDA_SUBDIRS
from triton_riscv_bootstrap.model.lockfile import LockedFile

_OLDEST_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def solve(specs: list[str], arch: str, cache: Path) -> list[LockedFile]:
    import rattler
    from rattler.platform.subdir import Subdir

    build = rattler.BuildString("0")
    host = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in _OLDEST_HOST.items()
    ]
    failures = []
    for channel in addresses.conda_channels():
        try:
            solving = rattler.solve(
                [channel],
                specs,
                gateway=rattler.Gateway(cache_dir=cache),
                platforms=[Subdir(CONDA_SUBDIRS[arch]), Subdir("noarch")],
                virtual_packages=host,
            )
            records = asyncio.run(solving)
        except Exception as error:  # rattler's errors have no common base
            failures.append(f"{channel}: {str(error).strip()}")
            continue
        return [
            LockedFile(
                "conda",
                record.name.normalized,
                str(record.version),
                f"{record.subdir}/{record.file_name}",
                record.size,
                (record.sha256 or b"").hex(),
            )
            for record in records
        ]
    raise every_source_failed(f"a set of conda packages for {arch}", "conda", failures)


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
