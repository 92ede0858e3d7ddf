"""Holds conda packages to the limits of any other archive, before py-rattler unpacks them."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Literal

from rattler.package_streaming import PackageArchive

from triton_riscv_bootstrap.archives import Guard

_SECTIONS: tuple[Literal["info", "pkg"], ...] = ("info", "pkg")

_Links = dict[PurePosixPath, Guard]


def check(packages: list[Path], limit: int, check_cancelled: Callable[[], None]) -> None:
    links: _Links = {}
    for package in packages:
        check_cancelled()
        guard = Guard(package, limit)
        try:
            links |= asyncio.run(_check_entries(guard))
        except (OSError, ValueError, RuntimeError) as error:
            raise guard.refusal(f"it is not a sound conda package ({error})") from error
    # They share one folder, so one package's link could lead another's out of it.
    for link, guard in links.items():
        if through := next((parent for parent in link.parents if parent in links), None):
            raise guard.refusal(f"it puts a link below the link {through}")


async def _check_entries(guard: Guard) -> _Links:
    archive = await PackageArchive.from_path(guard.archive)
    links: _Links = {}
    sizes: dict[PurePosixPath, int] = {}
    for section in _SECTIONS:
        async for entry in archive.stream(section):
            path, target = guard.admit(entry.name, entry.size), entry.link_target or ""
            sizes[path] = entry.size
            if entry.is_hardlink:
                sizes[path] = sizes.get(guard.admit(target, 0), 0)
                guard.charge(sizes[path])
            elif entry.is_symlink:
                if not _stays_inside(path, PurePosixPath(target)):
                    raise guard.refusal(f"the link {path} -> {target} leads outside its folder")
                links[path] = guard
    for listed in (await archive.paths_json()).paths:  # this list decides what is installed
        guard.admit(str(listed.relative_path), 0)
    return links


def _stays_inside(link: PurePosixPath, target: PurePosixPath) -> bool:
    # After a name, which may be another link, `..` could lead anywhere.
    climbs_first = str(target) == os.path.normpath(target)
    return climbs_first and not target.is_absolute() and target.parts.count("..") < len(link.parts)
