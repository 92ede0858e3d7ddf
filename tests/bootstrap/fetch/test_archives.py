import tarfile

import pytest

from support.toy import deb, tarball, zipped
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.fetch import archives


def symlink(target):
    return {"type": tarfile.SYMTYPE, "linkname": str(target)}


def hard_link(target):
    return {"type": tarfile.LNKTYPE, "linkname": str(target)}


@pytest.fixture
def unpack(tmp_path):
    def unpack(content, limit=10**6, **options):
        (tmp_path / "archive").write_bytes(content)
        archives.unpack(tmp_path / "archive", tmp_path / "inside/out", limit, **options)
        return tmp_path / "inside/out"

    return unpack


@pytest.mark.parametrize("pack", [tarball, zipped, deb])
def test_each_format_is_stripped_and_filtered(unpack, pack):
    out = unpack(pack({"top/bin/a": b"one", "top/doc/b": b"two"}), strip=1, only=["bin/*"])
    assert [str(path.relative_to(out)) for path in sorted(out.rglob("*"))] == ["bin", "bin/a"]
    assert (out / "bin/a").read_bytes() == b"one"


def test_links_stay_inside_and_modes_are_tamed(unpack):
    entries = {"lib/a": b"#!x", "lib/b": symlink("/lib/a"), "c": hard_link("lib/a")}
    out = unpack(tarball(entries | {"setuid": {"mode": 0o6755}}))
    assert (out / "lib/b").resolve() == out / "lib/a"
    assert (out / "c").read_bytes() == b"#!x" and (out / "c").stat().st_mode & 0o100
    assert not (out / "setuid").stat().st_mode & 0o7000


@pytest.mark.parametrize(
    "make",
    [
        lambda outside: tarball({"../../victim": b"x"}),
        lambda outside: zipped({"a/../../../victim": b"x"}),
        lambda outside: deb({"../../victim": b"x"}),
        lambda outside: tarball({str(outside / "victim"): b"x"}),
        lambda outside: tarball({"door": symlink("../.."), "door/victim": b"x"}),
        lambda outside: tarball({"door": symlink(outside), "door/victim": b"x"}),
        lambda outside: tarball({"copy": hard_link(outside / "victim")}),
        lambda outside: tarball({"copy": hard_link("../../victim")}),
        lambda outside: tarball({"pipe": {"type": tarfile.FIFOTYPE}}),
        lambda outside: tarball({"a": b"x" * 5000})[:40],
    ],
)
def test_an_unsound_archive_is_refused_and_touches_nothing_outside(unpack, tmp_path, make):
    (tmp_path / "victim").write_text("mine")
    with pytest.raises(BootstrapError, match="refusing to unpack"):
        unpack(make(tmp_path))
    assert (tmp_path / "victim").read_text() == "mine"


def test_a_link_cannot_climb_out_through_another(unpack):
    out = unpack(tarball({"a/b/up": symlink("../.."), "door": symlink("a/b/up/../.."), "f": b"x"}))
    assert (out / "door").resolve().is_relative_to(out)


@pytest.mark.parametrize("pack", [tarball, zipped])
@pytest.mark.parametrize("entries", [{"a": bytes(10**6)}, {str(n): b"" for n in range(300)}])
def test_the_size_limit_holds(unpack, tmp_path, pack, entries):
    with pytest.raises(BootstrapError, match="more than the limit of 100000 bytes"):
        unpack(pack(entries), limit=100_000)
    assert sum(path.stat().st_size for path in (tmp_path / "inside/out").iterdir()) <= 100_000


def test_stripping_everything_is_an_error(unpack):
    with pytest.raises(BootstrapError, match="no files below its 1 leading folder"):
        unpack(tarball({"flat": b"x"}), strip=1)
