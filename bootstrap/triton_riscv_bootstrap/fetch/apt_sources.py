"""Tells the mirrors of Debian itself among apt's sources, without contacting any of them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

_SUITE = re.compile(r"buster|bullseye|bookworm|trixie|forky|duke|sid|(old|un)*stable|testing")
_ONE_LINE = re.compile(r"(?m)^\s*deb\s+(?:\[(.*?)\]\s*)?(\S+)\s+(\S+)([^#\n]*)")


@dataclass(frozen=True)
class _Source:
    file: Path
    uri: str
    suite: str
    components: list[str]
    key: str


def debian_mirrors() -> list[str]:
    sources = list(_sources())
    return list(dict.fromkeys(each.uri for each in sources if _is_debians(each, sources)))


def origin(release: str) -> str:
    """Who publishes a suite, by its InRelease file; empty if that does not say."""
    found = re.search(r"(?m)^Origin: *(.*\S)", release)
    return found[1] if found else ""


def _is_debians(source: _Source, sources: list[_Source]) -> bool:
    """Vendors use Debian's suite names and `main` too, and often a path that ends in /debian."""
    if not (_SUITE.fullmatch(source.suite) and "main" in source.components):
        return False
    if (release := _fetched_release(source)) is not None:
        return origin(release) == "Debian"
    if source.key:
        return "debian-archive-" in source.key
    path = urlsplit(source.uri).path
    is_main_list = source.file.name in ("sources.list", "debian.sources", "debian.list")
    has_updates = any((s.uri, s.suite) == (source.uri, f"{source.suite}-updates") for s in sources)
    return has_updates or path == "/debian" or (is_main_list and path.endswith("/debian"))


def _fetched_release(source: _Source) -> str | None:
    """What `apt update` last got from it."""
    parts = urlsplit(source.uri)
    place = f"{parts.netloc.rpartition('@')[2]}{parts.path}/dists/{source.suite}/"
    lists = _folder("Dir::State::lists", "/var/lib/apt/lists")
    for name in ("InRelease", "Release"):
        path = lists / (place.replace("_", "%5f").replace("/", "_") + name)
        if os.access(path, os.R_OK):
            return path.read_text("utf-8", "replace")
    return None


def _sources() -> Iterator[_Source]:
    folder = _folder("Dir::Etc", "/etc/apt")
    for path in [folder / "sources.list", *sorted(folder.glob("sources.list.d/*"))]:
        if path.suffix not in (".list", ".sources") or not os.access(path, os.R_OK):
            continue
        text = re.sub(r"(?m)^[ \t]*#.*\n?", "", path.read_text("utf-8", "replace"))
        for uris, suites, components, key in _entries(text):
            for uri in (uri.rstrip("/") for uri in uris.split() if uri.startswith("http")):
                yield from (_Source(path, uri, s, components.split(), key) for s in suites.split())


def _entries(text: str) -> Iterator[tuple[str, ...]]:
    """Addresses, suites, components and the signing key, from either of apt's formats."""
    for options, uri, suite, components in _ONE_LINE.findall(text):
        yield uri, suite, components, "".join(re.findall(r"signed-by=(\S+)", options))
    for stanza in re.split(r"\n\s*\n", text):
        fields = {k.lower(): v for k, v in re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)", stanza)}
        if fields.get("enabled", "").strip() != "no":
            yield tuple(
                fields.get(k, "").strip() for k in ("uris", "suites", "components", "signed-by")
            )


def _folder(setting: str, default: str) -> Path:
    config = Path(os.environ.get("APT_CONFIG", os.devnull))
    text = config.read_text("utf-8", "replace") if config.is_file() else ""
    moved = re.search(rf'{setting}\s+"([^"]+)"', text, re.IGNORECASE)
    return Path(moved[1] if moved else default)
