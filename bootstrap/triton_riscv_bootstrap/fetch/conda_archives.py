"""Holds conda packages to the limits of any other archive, before py-rattler unpacks them."""

import json
import os
import sys
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from triton_riscv_bootstrap.fetch.archives import Guard

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_UNSOUND = (tarfile.TarError, zipfile.BadZipFile, zstd.ZstdError, EOFError, ValueError, LookupError)

_Links = dict[PurePosixPath, Guard]


def check(packages: list[Path], limit: int, check_cancelled: Callable[[], None]) -> None:
    links: _Links = {}
    for package in packages:
        check_cancelled()
        guard = Guard(package, limit)
        try:
            links |= _check_entries(guard)
        except _UNSOUND as error:
            raise guard.refusal(f"it is not a sound conda package ({error})") from error
    # They share one folder, so one package's link could lead another's out of it.
    for link, guard in links.items():
        if through := next((parent for parent in link.parents if parent in links), None):
            raise guard.refusal(f"it puts a link below the link {through}")


def _tars(package: Path) -> Iterator[tarfile.TarFile]:
    """py-rattler's own streaming reader refuses some sound packages that it can install."""
    if package.suffix != ".conda":
        with tarfile.open(package, "r|bz2") as tar:
            yield tar
        return
    with zipfile.ZipFile(package) as outer:
        for part in (part for part in outer.infolist() if part.filename.endswith(".tar.zst")):
            with zstd.open(outer.open(part)) as stream, tarfile.open(None, "r:", stream) as tar:
                yield tar


def _check_entries(guard: Guard) -> _Links:
    links: _Links = {}
    sizes: dict[PurePosixPath, int] = {}
    for tar in _tars(guard.archive):
        for member in tar:
            path, target = guard.admit(member.name, member.size), member.linkname
            sizes[path] = member.size
            if member.islnk():
                sizes[path] = sizes.get(guard.admit(target, 0), 0)
                guard.charge(sizes[path])
            elif member.issym():
                if not _stays_inside(path, PurePosixPath(target)):
                    raise guard.refusal(f"the link {path} -> {target} leads outside its folder")
                links[path] = guard
            elif str(path) == "info/paths.json" and (listing := tar.extractfile(member)):
                for listed in json.load(listing)["paths"]:  # this decides what is installed
                    guard.admit(listed["_path"], 0)
    return links


def _stays_inside(link: PurePosixPath, target: PurePosixPath) -> bool:
    # After a name, which may be another link, `..` could lead anywhere.
    climbs_first = str(target) == os.path.normpath(target)
    return climbs_first and not target.is_absolute() and target.parts.count("..") < len(link.parts)
