"""Lists the files that a Python package index or a find-links location offers."""

import codecs
import json
import re
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from packaging.utils import canonicalize_name

from triton_riscv_bootstrap.fetch import addresses
from triton_riscv_bootstrap.fetch.network import Network, Unavailable

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"


@dataclass(frozen=True)
class Link:
    filename: str
    address: str
    sha256: str | None = None
    size: int | None = None
    requires_python: str = ""
    is_yanked: bool = False


def pages(project: str, extra_indexes: list[str]) -> list[str]:
    """Where to look for a project: the host's settings first, the manifest's indexes last."""
    indexes = [*addresses.python_indexes(), *(index.rstrip("/") for index in extra_indexes)]
    listings = [f"{index}/{canonicalize_name(project)}/" for index in indexes]
    return [*addresses.find_links(), *listings]


def links(network: Network, page: str) -> list[Link]:
    folder = addresses.local_path(page)
    if folder and folder.is_dir() and not (folder / "index.html").exists():
        return [Link(path.name, path.as_uri()) for path in sorted(folder.iterdir())]
    found = network.page(page, _ACCEPT)
    page, content = found.address, found.content.removeprefix(codecs.BOM_UTF8)
    if not content.lstrip().startswith(b"{"):
        parser = _Anchors(page)
        parser.feed(content.decode("utf-8", "replace"))
        return parser.links
    try:
        return [
            Link(
                file["filename"],
                urljoin(page, file["url"]),
                file["hashes"].get("sha256"),
                file.get("size"),
                file.get("requires-python") or "",
                bool(file.get("yanked")),
            )
            for file in json.loads(content)["files"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise Unavailable("the answer is not a package index") from error


class _Anchors(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.page = page
        self.links: list[Link] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "base" and (target := attributes.get("href")):
            self.page = urljoin(self.page, target)
        elif tag == "a" and (target := attributes.get("href")):
            address, fragment = urldefrag(urljoin(self.page, target))
            digest = re.fullmatch(r"sha256=([0-9a-f]{64})", fragment.lower())
            filename = unquote(urlsplit(address).path).rpartition("/")[2]
            link = Link(
                filename,
                address,
                digest[1] if digest else None,
                requires_python=attributes.get("data-requires-python") or "",
                is_yanked="data-yanked" in attributes,
            )
            self.links.append(link)
