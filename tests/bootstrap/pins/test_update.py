"""`update` and `outdated`, on a toy with a wheel, a repository and an archive on loopback."""

import json
import shutil
from pathlib import Path

import pytest

from support import repositories
from support.toy import sha256, tarball, wheel
from triton_riscv_bootstrap import project

RECIPE = """\
from triton_riscv_bootstrap.building import base_recipes


class Prebuilt(base_recipes.Wheels):
    package_in_source = "python/greeting"


class Source(base_recipes.CMakeProject):
    pass
"""
MANIFEST = """\
# Our pins: 1.0 was the first, in a café.
format: 1
components:
  greeting:
    version: "1.0"   # quoted, and so it stays
    prebuilt:
      wheels: ["greeting=={{version}}"]
    source:
      git: {{url: {repository}, tag: "v{{version}}", commit: {commit}}}  # the release

  # The same package again.
  friend: {{version: 1.0, recipe: wheels, prebuilt: {{requirements: greeting==1.0}}}}
  twin:
    version: 1.0
    follows: greeting
    recipe: cmake
    source:
      archive:
        url: {server}/twin-{{version}}.tar.gz
        sha256: &digest {digest}
  compiler:
    version: {short}
    follows: {{component: greeting, file: needs.json, key: compiler}}
    recipe: cmake
    source:
      git: {{url: {compiler}, commit: {needed}}}
"""


class Releases:
    """Publishes greeting 1.0 and 2.0 with their companions, and locks the toy at 1.0."""

    def __init__(self, toy):
        self.toy, self.values = toy, {}
        self.repository, self.compiler = toy.root.parent / "greeting", toy.root.parent / "compiler"
        for version in ("1.0", "2.0"):
            self.publish(version)
        repositories.write_files(toy.root, {"recipes/greeting/recipe.py": RECIPE})
        toy.manifest.write_text(self.manifest("1.0"))
        toy.run("lock")

    def publish(self, version):
        self.toy.publish_wheel(version)
        needed = repositories.commit(self.compiler, {"version": version})
        files = {"needs.json": json.dumps({"compiler": needed}), "notes": f"{version}\n"}
        commit = repositories.commit(self.repository, files | {"stable": "a\n"})
        repositories.git(self.repository, "tag", "--message=release", f"v{version}")
        content = tarball({"top/version": version.encode()})
        self.toy.server.add(f"/twin-{version}.tar.gz", content)
        self.values[version] = {"commit": commit, "digest": sha256(content), "needed": needed}

    def manifest(self, version):
        values = self.values[version]
        places = {"repository": self.repository, "compiler": self.compiler}
        text = MANIFEST.format(
            **values, **places, short=values["needed"][:12], server=self.toy.server.address
        )
        heading, _, rest = text.partition("\n")
        rest = rest.replace('"1.0"', f'"{version}"').replace("==1.0", f"=={version}")
        return f"{heading}\n" + rest.replace("version: 1.0\n", f"version: {version}\n")

    def files(self):
        return {path.name: path.read_bytes() for path in self.toy.root.iterdir() if path.is_file()}

    def edit(self, old, new):
        self.toy.manifest.write_text(self.toy.manifest.read_text().replace(old, new, 1))

    def patch(self, name, before):
        text = repositories.diff(name, before, "ours\n" + before)
        repositories.write_files(self.toy.root, {"patches/greeting/0001-ours.patch": text})

    def refused(self, *words):
        before, output = self.files(), self.toy.fail("update", *words)
        assert self.files() == before
        return output


@pytest.fixture
def releases(toy):
    return Releases(toy)


def test_an_update_moves_every_companion_and_no_other_byte(toy, releases):
    releases.patch("stable", "a\n")
    output = toy.run("update", "greeting")
    assert toy.manifest.read_text() == releases.manifest("2.0")
    assert "greeting (source): 0001-ours.patch applies" in output
    rows = [line.split() for line in output.splitlines()]
    assert ["greeting", "version", "1.0", "2.0"] in rows
    assert ["friend", "locked", "greeting", "1.0", "2.0"] in rows
    assert "is up to date" in toy.run("lock", "--locked")
    assert "greeting is at 2.0 already" in toy.run("update", "greeting")
    toy.run("update", "greeting", "--to", "1.0")
    assert toy.manifest.read_text() == releases.manifest("1.0")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_keeps_its_encoding_line_ends_mode_and_link(toy, releases, encoding):
    def saved(version):
        return releases.manifest(version).replace("\n", "\r\n").encode(encoding)

    real = toy.root / "real.yaml"
    real.write_bytes(saved("1.0"))
    real.chmod(0o600)
    toy.manifest.unlink()
    toy.manifest.symlink_to(real)
    toy.run("update", "greeting")
    assert real.read_bytes() == saved("2.0") and real.stat().st_mode & 0o777 == 0o600
    assert toy.manifest.is_symlink()


def test_a_dry_run_writes_nothing(toy, releases):
    before = releases.files()
    assert "2.0" in toy.run("update", "greeting", "--dry-run")
    assert releases.files() == before


def test_whatever_is_missing_nothing_changes(toy, releases):
    assert "has no tag v3.0" in releases.refused("greeting", "--to", "3.0")
    releases.publish("3.0")
    archive = toy.server.files.pop("/twin-3.0.tar.gz")
    assert "cannot get twin-3.0.tar.gz" in releases.refused("greeting", "--to", "3.0")
    toy.server.add("/twin-3.0.tar.gz", archive)
    toy.server.add("/simple/greeting/", b"")
    output = releases.refused("greeting", "--to", "3.0")
    assert "Nothing was changed. Check the version" in output and "network" not in output
    assert "twin follows greeting" in releases.refused("twin")
    assert "without --locked" in releases.refused("greeting", "--locked")


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("notes", "1.0\n", "source"),
        (
            "python/greeting/__init__.py",
            "VERSION = '1.0'\ndef main(): print('greeting', VERSION)\n",
            "prebuilt",
        ),
    ],
)
def test_a_patch_that_no_longer_applies_stops_it(toy, releases, name, text, kind):
    releases.patch(name, text)
    assert f"0001-ours.patch does not apply to 2.0 ({kind})" in releases.refused("greeting")
    toy.run("update", "greeting", "--no-patch-trial")
    assert toy.manifest.read_text() == releases.manifest("2.0")


def test_patches_are_tried_on_one_wheel_among_several(toy, releases):
    toy.server.add("/simple/extra/", b'<a href="../../extra-1-py3-none-any.whl">extra</a>')
    toy.server.add("/extra-1-py3-none-any.whl", wheel("extra", "1"))
    releases.edit('["greeting=={version}"]', '["greeting=={version}", extra==1]')
    releases.edit("    source:\n", "    system:\n")
    added = repositories.diff("python/greeting/ours.py", None, "pass\n")
    repositories.write_files(toy.root, {"patches/greeting/0001-ours.patch": added})
    releases.edit("    follows: {component: greeting, file: needs.json, key: compiler}\n", "")
    assert "greeting (prebuilt): 0001-ours.patch applies" in toy.run("update", "greeting")


def test_a_manifest_that_cannot_be_replaced_gets_its_lock_back(toy, releases, monkeypatch):
    from triton_riscv_bootstrap.commands import update
    from triton_riscv_bootstrap.model import lockfile, manifest

    def replace(self, target):
        if target == toy.manifest:
            raise KeyboardInterrupt
        return self.rename(target)

    monkeypatch.setattr(Path, "replace", replace)
    before, old = releases.files(), manifest.load(toy.manifest)
    new = manifest.load(toy.manifest, releases.manifest("2.0").encode())
    with pytest.raises(KeyboardInterrupt):
        update._save_both(old, new, lockfile.Lock(toy.manifest.with_suffix(".lock"), {}))
    assert releases.files() == before


@pytest.mark.parametrize("command", ["lock", "sbom", "bootstrap"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('version: "1.0"', 'version: "2.0"', ":9: greeting is now 2.0, but its commit is still"),
        ("version: 1.0\n", "version: 2.0\n", ":20: twin is now 2.0, but its sha256 is still"),
    ],
)
def test_a_half_moved_pin_is_refused(toy, releases, command, old, new, cause):
    releases.edit(old, new)
    assert f"{cause} that of 1.0" in toy.fail(command)


def test_an_update_finishes_a_half_moved_pin(toy, releases):
    releases.edit('version: "1.0"', 'version: "2.0"')
    assert "`triton-riscv update greeting --to 2.0`" in toy.fail("lock")
    toy.run("update", "greeting", "--to", "2.0")
    assert toy.manifest.read_text() == releases.manifest("2.0")


def test_our_own_torch_cannot_be_half_moved(toy):
    shutil.copy(project.MANIFEST.with_suffix(".lock"), toy.root)
    text = project.MANIFEST.read_text().replace(
        "  torch:\n    version: ", "  torch:\n    version: 9"
    )
    toy.manifest.write_text(text)
    assert "but its commit is still that of" in toy.fail("sbom", "--offline")


def test_lock_checks_a_typed_commit_against_its_tag(toy, releases):
    wrong, right = (releases.values["2.0"][key] for key in ("needed", "commit"))
    toy.manifest.write_text(releases.manifest("2.0").replace(right, wrong))
    assert f"the commit is {wrong}, but the tag v2.0 is {right}" in toy.fail("lock")
    shutil.rmtree(releases.repository)
    assert "was not checked against the tag v2.0" in toy.run("lock")


def test_a_commit_can_be_given_where_no_tag_tells_it(toy, releases):
    releases.edit(' tag: "v{version}",', "")
    assert "has no `tag` in the manifest" in releases.refused("greeting")
    toy.run("update", "greeting", "--commit", releases.values["2.0"]["commit"])
    assert toy.manifest.read_text() == releases.manifest("2.0").replace(' tag: "v{version}",', "")


def test_a_version_that_is_a_commit_moves_to_the_head(toy, releases):
    releases.edit("    follows: {component: greeting, file: needs.json, key: compiler}\n", "")
    old, new = (releases.values[version]["needed"] for version in ("1.0", "2.0"))
    (row,) = json.loads(toy.run("outdated", "compiler", "--json"))
    assert (row["pinned"], row["newest"]) == (old[:12], new[:12])
    before = toy.manifest.read_text()
    toy.run("update", "compiler")
    assert toy.manifest.read_text() == before.replace(old, new).replace(old[:12], new[:12])
    assert "no branch or tag nowhere" in releases.refused("compiler", "--to", "nowhere")


def test_outdated_tells_the_newest_from_the_newest_for_this_host(toy, releases):
    toy.publish_wheel("10.0", tag="py3-none-win_amd64")
    toy.publish_wheel("11.0rc1")
    page = toy.server.files["/simple/greeting/"]
    for version, mark in (("12.0", "data-yanked"), ("3.0", 'data-requires-python="&gt;=4"')):
        name = f"greeting-{version}-py3-none-any.whl"
        toy.server.add(f"/wheels/{name}", wheel("greeting", version))
        page += f'<a href="../../wheels/{name}" {mark}>{name}</a>'.encode()
    toy.server.add("/simple/greeting/", page)
    rows = {row["component"]: row for row in json.loads(toy.run("outdated", "--json"))}
    assert set(rows) == {"greeting", "friend"}
    assert [rows["greeting"][key] for key in ("pinned", "newest", "usable")] == [
        *("1.0", "10.0", "2.0")
    ]
    assert ["greeting", "1.0", "10.0"] in [
        line.split()[:3] for line in toy.run("outdated").split("\n")
    ]
    assert "10.0 has no files for" in toy.run("update", "greeting")
    assert toy.manifest.read_text() == releases.manifest("2.0")


def test_outdated_reads_tags_and_does_not_hide_a_failed_look_up(toy, releases):
    releases.edit("    prebuilt:\n", "    use: source\n    prebuilt:\n")
    (row,) = json.loads(toy.run("outdated", "greeting", "--json"))
    assert row["newest"] == "2.0"
    shutil.rmtree(releases.repository)
    output = toy.fail("outdated")
    assert "the releases of greeting could not be looked up" in output and "friend" in output


def test_a_solvers_refusal_is_not_blamed_on_the_network(toy):
    toy.publish_wheel("1.0")
    toy.add("greeting", "{version: 1, recipe: wheels, prebuilt: {requirements: greeting>=2}}")
    output = toy.fail("lock")
    assert "no set of versions meets greeting>=2" in output and "greeting==1.0" in output
    assert "network" not in output and "MIRROR" not in output
