"""Where each registry is reached: the user's mirror setting, else the host's own clients."""

import contextlib
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml

from triton_riscv_bootstrap.errors import BootstrapError

_DEBIAN_SUITES = re.compile(
    r"buster|bullseye|bookworm|trixie|forky|duke|sid|(old|un)*stable|testing"
)


def mirror_variable(registry: str) -> str:
    return f"TRITON_RISCV_MIRROR_{registry.upper()}"


def mirrors(registry: str) -> list[str]:
    """The user's setting: addresses or folders, separated by spaces."""
    return _as_addresses(os.environ.get(mirror_variable(registry), ""))


def _as_addresses(setting: str) -> list[str]:
    words = [setting] if setting and os.path.isdir(setting) else setting.split()
    return [as_address(word) for word in words]


def as_address(text: str) -> str:
    return (text if "://" in text else Path(text).expanduser().absolute().as_uri()).rstrip("/")


def local_path(address: str) -> Path | None:
    parts = urlsplit(address)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


@dataclass(frozen=True)
class PipSettings:
    indexes: list[str]
    find_links: list[str]
    certificates: str | None
    proxy: str | None
    timeout: float


@cache
def pip_settings() -> PipSettings:
    # pip has no public way to ask which files and variables it reads, nor for its default index.
    from pip._internal.configuration import Configuration
    from pip._internal.exceptions import ConfigurationError
    from pip._internal.models.index import PyPI

    configuration = Configuration(isolated=False)

    def setting(*names: str) -> str:
        for section in (":env:", "install", "global"):
            for name in names:
                with contextlib.suppress(ConfigurationError):
                    if value := configuration.get_value(f"{section}.{name}"):
                        return str(value)
        return ""

    try:
        configuration.load()
        timeout = float(setting("timeout", "default-timeout") or 0)
    except (ConfigurationError, ValueError) as error:
        raise BootstrapError(
            f"pip's configuration cannot be read: {error}", "Check it with `pip config debug`."
        ) from error
    indexes = [setting("index-url") or PyPI.simple_url, *setting("extra-index-url").split()]
    has_no_index = setting("no-index").lower() in ("1", "true", "yes", "on")
    return PipSettings(
        [] if has_no_index else list(map(as_address, indexes)),
        _as_addresses(setting("find-links")),
        setting("cert") or None,
        setting("proxy") or None,
        timeout,
    )


def find_links_folders() -> list[Path]:
    return [path for link in pip_settings().find_links if (path := local_path(link))]


def python_indexes() -> list[str]:
    return mirrors("pypi") or pip_settings().indexes


def conda_channels() -> list[str]:
    """Addresses of the conda-forge channel itself."""
    if found := mirrors("conda") or _configured_conda_channels():
        return found
    from rattler import Channel

    return [Channel("conda-forge").base_url.rstrip("/")]


def _configured_conda_channels() -> list[str]:
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        return [f"{alias.rstrip('/')}/conda-forge"]
    names = ("~/.mambarc", "~/.condarc", "~/.config/conda/.condarc", "/etc/conda/.condarc")
    for name in (os.environ.get("CONDARC", ""), *names):
        path = Path(os.path.expanduser(name))
        if not os.access(path, os.R_OK) or not path.is_file():
            continue
        try:
            config = yaml.safe_load(path.read_bytes()) or {}
            if mirrored := (config.get("mirrored_channels") or {}).get("conda-forge"):
                return [address.rstrip("/") for address in mirrored]
            custom = (config.get("custom_channels") or {}).get("conda-forge")
        except (yaml.YAMLError, AttributeError) as error:
            raise BootstrapError(
                f"{path} is not a valid conda configuration: {error}",
                f"Correct it, or set {mirror_variable('conda')}.",
            ) from error
        if base := custom or config.get("channel_alias"):
            return [f"{base.rstrip('/')}/conda-forge"]
    return []


def debian_mirrors(archive: list[str]) -> list[str]:
    found = mirrors("debian") or _apt_mirrors()
    return list(dict.fromkeys([*found, *(address.rstrip("/") for address in archive)]))


def _apt_mirrors() -> list[str]:
    """The sources that serve Debian proper; Ubuntu's and third parties' have other suites."""
    folder = _apt_folder()
    found = []
    for path in [folder / "sources.list", *sorted(folder.glob("sources.list.d/*"))]:
        if path.suffix not in (".list", ".sources") or not os.access(path, os.R_OK):
            continue
        text = re.sub(r"(?m)^\s*#.*\n?", "", path.read_text("utf-8", "replace"))
        sources = re.findall(r"(?m)^\s*deb\s+(?:\[.*?\]\s*)?(\S+)\s+(\S+)(.*)", text)
        for stanza in re.split(r"\n\s*\n", text):
            fields = {k.lower(): v for k, v in re.findall(r"(?m)^(\w+):[ \t]*(.*)", stanza)}
            if fields.get("enabled") != "no":
                sources.append(tuple(fields.get(k, "") for k in ("uris", "suites", "components")))
        for uris, suites, components in sources:
            if "main" in components.split() and any(map(_DEBIAN_SUITES.fullmatch, suites.split())):
                found += [uri.rstrip("/") for uri in uris.split() if uri.startswith("http")]
    # Third parties name their suites `stable` too; a Debian mirror ends in /debian by custom.
    return [uri for uri in found if uri.endswith("/debian")] or found


def _apt_folder() -> Path:
    config = Path(os.environ.get("APT_CONFIG", os.devnull))
    text = config.read_text("utf-8", "replace") if config.is_file() else ""
    moved = re.search(r'Dir::Etc\s+"([^"]+)"', text)
    return Path(moved[1] if moved else "/etc/apt")
