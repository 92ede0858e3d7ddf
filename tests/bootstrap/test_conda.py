"""Conda packages, from a channel on loopback."""

import json
import tarfile

import pytest

from support.toy import sha256, tarball


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": str(target)}


def package(name, entries, listed):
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
    return index, tarball(described | entries, "w:bz2")


def pin(toy, *contents, listed=None):
    records = {}
    for number, entries in enumerate(contents):
        index, content = package(f"p{number}", entries, listed or entries)
        filename = f"p{number}-1-0.tar.bz2"
        toy.server.add(f"/conda/noarch/{filename}", content)
        records[filename] = index | {"sha256": sha256(content), "size": len(content)}
    for subdir, packages in (("noarch", records), ("linux-64", {}), ("linux-aarch64", {})):
        listing = {"info": {"subdir": subdir}, "packages": packages}
        toy.server.add(f"/conda/{subdir}/repodata.json", json.dumps(listing).encode())
    names = [record["name"] for record in records.values()]
    options = "max-unpacked: 100kB, options: {programs: bin/hi}"
    toy.add("tools", f"{{version: 1, recipe: conda, prebuilt: {{conda: {names}, {options}}}}}")
    toy.run("lock")


def test_packages_share_one_folder_and_may_link_to_each_other(toy):
    pin(toy, {"lib/hi": b"#!/bin/sh\necho hi\n"}, {"bin/hi": link(".././lib/hi")})
    toy.run("bootstrap")
    assert toy.use("hi") == "hi"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ([{"zeros": bytes(10**6)}], "more than the limit of 100000 bytes"),
        ([{"info/zeros": bytes(10**6)}], "more than the limit"),
        ([{"a": bytes(60_000), "b": link("a", tarfile.LNKTYPE)}], "more than the limit"),
        ([{"../escaped": b"x"}], "archive path: ../escaped"),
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
    pin(toy, {"a": b"x"}, listed=["a", "../escaped"])
    assert "../escaped is outside" in toy.fail("bootstrap")
