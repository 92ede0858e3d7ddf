"""Where each registry is reached: the user's mirror setting, else the host's own clients."""

import os
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import yaml

from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import apt_sources, pip_settings
from triton_riscv_bootstrap.model.manifest import Debian


def mirror_variable(registry: str) -> str:
    return f"TRITON_RISCV_MIRROR_{registry.upper()}"


def mirrors(registry: str) -> list[str]:
    """The user's setting: addresses or folders, separated by spaces."""
    return list(map(as_address, _words(os.environ.get(mirror_variable(registry), ""))))


def _words(setting: str) -> list[str]:
    return [setting] if setting and os.path.isdir(setting) else setting.split()


def as_address(text: str) -> str:
    return (text if "://" in text else Path(text).expanduser().absolute().as_uri()).rstrip("/")


def local_path(address: str) -> Path | None:
    parts = urlsplit(address)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" else None


def find_links() -> list[str]:
    """Pip's find-links locations. A page keeps its last slash, which its links start from."""
    words = _words(pip_settings.read().find_links)
    return [
        word if word.startswith(("http://", "https://")) else as_address(word) for word in words
    ]


def find_links_folders() -> list[Path]:
    return [path for link in find_links() if (path := local_path(link))]


def python_indexes() -> list[str]:
    return mirrors("pypi") or list(map(as_address, pip_settings.indexes()))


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


def debian_mirrors() -> list[str]:
    """Those that this host has been told to trust."""
    return mirrors("debian") or apt_sources.debian_mirrors()


def debian_pools(settings: Debian) -> list[str]:
    """Where to look for a file whose digest is known, so that any mirror is safe."""
    public = [] if mirrors("debian") else settings.mirrors
    found = [*debian_mirrors(), *public, *settings.archive]
    return list(dict.fromkeys(address.rstrip("/") for address in found))
