"""What is read from apt's and pip's settings. Nothing is contacted."""

import os

import pytest

from support.repositories import write_files
from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import apt_sources, pip_settings

HOST = "http://host.invalid"
STANZA = f"Types: deb\nURIs: {HOST}/debian\nSuites: bookworm\nComponents: main\n"
DEBIANS_KEY = "/usr/share/keyrings/debian-archive-keyring.gpg"
RELEASE = "lists/host.invalid_{}_dists_stable_InRelease"


@pytest.mark.parametrize(
    ("files", "is_debians"),
    [
        ({"sources.list": f"deb {HOST}/pub/linux/debian bookworm main contrib"}, True),
        ({"sources.list": f"deb {HOST}/proxy sid main\ndeb {HOST}/proxy sid-updates main"}, True),
        ({"sources.list.d/a.sources": f"{STANZA}Signed-By: {DEBIANS_KEY}"}, True),
        (
            {
                "sources.list": f"deb {HOST}/proxy stable main",
                RELEASE.format("proxy"): "Hash: SHA512\n\nOrigin: Debian\n",
            },
            True,
        ),
        ({"sources.list": f"deb [arch=amd64] {HOST}/linux/browser/deb/ stable main"}, False),
        ({"sources.list.d/vpn.list": f"deb {HOST}/stable/debian bookworm main"}, False),
        ({"sources.list": f"deb [signed-by=/etc/vendor.gpg] {HOST}/debian bookworm main"}, False),
        ({"sources.list.d/a.sources": f"{STANZA}Signed-By:\n -----BEGIN PGP\n .\n key"}, False),
        ({"sources.list.d/a.sources": f"{STANZA}Enabled: no"}, False),
        (
            {
                "sources.list": f"deb {HOST}/debian stable main",
                RELEASE.format("debian"): "Origin: Vendor\n",
            },
            False,
        ),
    ],
)
def test_only_debians_own_sources_are_its_mirrors(tmp_path, monkeypatch, files, is_debians):
    config = f'Dir::Etc "{tmp_path}";\nDir::State::Lists "{tmp_path}/lists";\n'
    write_files(tmp_path, files | {"apt.conf": config})
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    assert len(apt_sources.debian_mirrors()) == is_debians


@pytest.fixture
def configure_pip(tmp_path, monkeypatch):
    def forget():
        pip_settings.read.cache_clear()
        pip_settings._answer.cache_clear()

    def configure(text):
        (tmp_path / "pip.conf").write_text(text)
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf") if text else os.devnull)

    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    forget()
    yield configure
    forget()


def test_pips_variables_come_before_its_sections(configure_pip, monkeypatch):
    configure_pip(
        f"[global]\nquiet = 1\nuser = true\nindex-url = {HOST}/global\ntimeout = 5\n"
        f"extra-index-url =\n  {HOST}/é\n  {HOST}/it's\n[install]\nindex_url = {HOST}/install\n"
    )
    monkeypatch.setenv("PIP_TIMEOUT", "77")
    assert pip_settings.indexes() == [f"{HOST}/install", f"{HOST}/é", f"{HOST}/it's"]
    assert pip_settings.read().timeout == 77


def test_pips_default_index_is_asked_of_pip(configure_pip):
    from pip._internal.models.index import PyPI

    configure_pip("")
    assert pip_settings.indexes() == [PyPI.simple_url]


def test_a_broken_pip_configuration_is_explained(configure_pip):
    configure_pip("index-url without a section")
    with pytest.raises(BootstrapError, match=r"pip's configuration cannot be read: .*pip\.conf"):
        pip_settings.read()


def test_the_bootstrapper_leaves_pips_internals_alone():
    paths = [*project.PACKAGE.rglob("*.py"), project.MANIFEST]
    assert not [path for path in paths if "pip._" in path.read_text("utf-8")]
