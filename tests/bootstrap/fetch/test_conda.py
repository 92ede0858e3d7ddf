"""Conda packages, from a channel on loopback."""

import json
import tarfile
from zipfile import ZIP_STORED

import pytest

from support.toy import sha256, tarball, zipped
from triton_riscv_bootstrap.fetch.conda_archives import zstd


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": str(target)}


def package(name, entries, listed, suffix):
    index = {"name": name, "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    kinds = {
        path: "softlink"
        if isinstance(item, dict) and item["type"] == tarfile.SYMTYPE
        else "hardlink"
        for path, item in entries.items()
    }
    paths = [{"_path": path, "path_type": kinds.get(path, "hardlink")} for path in listed]
    info = {"index": index, "paths": {"paths_version": 1, "paths": paths}}
    described = {f"info/{key}.json": json.dumps(value).encode() for key, value in info.items()}
    if suffix == "tar.bz2":
        return index, tarball(described | entries, "w:bz2")
    parts = {
        f"{part}-{name}-1-0.tar.zst": zstd.compress(tarball(content, "w"))
        for part, content in (("info", described), ("pkg", entries))
    }
    return index, zipped({"metadata.json": '{"conda_pkg_format_version": 2}'} | parts, ZIP_STORED)


def pin(toy, *contents, listed=None, suffix="conda"):
    records = {}
    for number, entries in enumerate(contents):
        index, content = package(f"p{number}", entries, listed or entries, suffix)
        filename = f"p{number}-1-0.{suffix}"
        toy.server.add(f"/conda/noarch/{filename}", content)
        records[filename] = index | {"sha256": sha256(content), "size": len(content)}
    for subdir, packages in (("noarch", records), ("linux-64", {}), ("linux-aarch64", {})):
        key = "packages.conda" if suffix == "conda" else "packages"
        listing = {"info": {"subdir": subdir}, key: packages}
        toy.server.add(f"/conda/{subdir}/repodata.json", json.dumps(listing).encode())
    names = [record["name"] for record in records.values()]
    options = "max-unpacked: 100kB, options: {programs: bin/hi}"
    toy.add("tools", f"{{version: 1, recipe: conda, prebuilt: {{conda: {names}, {options}}}}}")
    toy.run("lock")


@pytest.mark.parametrize("suffix", ["conda", "tar.bz2"])
def test_packages_share_one_folder_and_may_link_to_each_other(toy, suffix):
    pin(toy, {"lib/hi": b"#!/bin/sh\necho hi\n"}, {"bin/hi": link(".././lib/hi")}, suffix=suffix)
    toy.run("bootstrap")
    assert toy.use("hi") == "hi"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ([{"zeros": bytes(10**6)}], "more than the limit of 100000 bytes"),
        ([{"info/zeros": bytes(10**6)}], "more than the limit"),
        ([{"a": bytes(60_000), "b": link("a", tarfile.LNKTYPE)}], "more than the limit"),
        ([{"../escaped": b"x"}], "../escaped is outside"),
        ([{"a/door": link("../..")}], "a/door -> ../.. leads outside"),
        ([{"door": link("/")}], "door -> / leads outside"),
        ([{"a/up": link(".."), "door": link("a/up/..")}], "door -> a/up/.. leads outside"),
        ([{"a/up": link("..")}, {"a/up/door": link("..")}], "a link below the link a/up"),
    ],
)
def test_a_package_is_held_to_its_folder_and_its_size(toy, contents, cause):
    pin(toy, *contents)
    assert cause in toy.fail("bootstrap")
    assert not toy.results()


def test_the_list_of_files_to_install_is_held_to_the_folder_too(toy):
    pin(toy, {"a": b"x"}, listed=["a", "../escaped"], suffix="tar.bz2")
    assert "../escaped is outside" in toy.fail("bootstrap")


def test_versions_are_listed_and_a_missing_one_is_not_blamed_on_the_network(toy):
    pin(toy, {"bin/hi": b"#!/bin/sh\n"})
    toy.add("tools", '{version: 0.9, recipe: conda, prebuilt: {conda: "p0 =={version}"}}')
    output = toy.fail("lock")
    assert "conda-forge does not have" in output and "p0 ==0.9" in output
    assert "network" not in output
    assert [row["newest"] for row in json.loads(toy.run("outdated", "--json"))] == ["1"]
    toy.run("update", "tools")
    assert "version: 1," in toy.manifest.read_text()
