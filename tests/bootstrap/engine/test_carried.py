"""A bundle carries `portable` components ready to use. `nox -s test-native` does the real ones."""

import json
import platform
import shutil
import subprocess
import sys

import pytest

from support.isolation import no_network
from support.toy import actions, sha256, tarball, wheel
from triton_riscv_bootstrap import project

RECIPE = """\
from triton_riscv_bootstrap.building import cross, trees

class Portable(cross.CrossBuilt):
    def cross_build(self, steps):
        said = steps.run(self.pc["data"].result / "bin/data").strip()
        text = (trees.source_tree(steps) / "text").read_text()
        steps.write(self.prefix / "tool", f"#!/bin/sh\\necho {text} by {said}\\n").chmod(0o755)

    def verify(self, steps):
        steps.expect("made", self.prefix / "tool")

    def programs(self):
        return {"tool": self.prefix / "tool"}

class Source(Portable):
    pass
"""
ELSEWHERE = ("--python", "3.99")  # not this machine, yet this machine can stand in for it


@pytest.fixture
def crossed(toy):
    (toy.root / "recipes/tool").mkdir(parents=True)
    (toy.root / "recipes/tool/recipe.py").write_text(RECIPE)
    (toy.root / "tool").mkdir()
    (toy.root / "tool/text").write_text("made")
    toy.header = "bundle: {riscv64: {without: data, source: {tool: portable}}}\n"
    toy.add_data()
    toy.add(
        "tool",
        """
        version: 1
        use: source
        portable: {folder: tool, options: {built-with: data}}
        source: {folder: tool}
        """,
    )
    return toy


def bundle_and_leave(toy):
    toy.run("bundle", *ELSEWHERE, "--without=data", "--source=tool=portable", "-o", "b")
    shutil.rmtree(toy.store)


def contents(toy):
    return json.loads((toy.root / "b/bundle.json").read_bytes())


def test_the_taker_needs_nothing_of_what_built_it(crossed):
    bundle_and_leave(crossed)
    assert list(contents(crossed)["members"].values()) == ["results/tool.tar.gz"]
    assert "unpack it from the bundle" in crossed.run("bootstrap", "--from", "b", "--dry-run")
    output = crossed.run("bootstrap", "--offline", "--from", "b", prefix=no_network())
    assert actions(output)["tool"] == "from bundle"
    assert crossed.use("tool") == "made by data 1"
    assert actions(crossed.run("bootstrap", "--offline"))["tool"] == "up to date"


def test_the_taker_verifies_it(crossed):
    (crossed.root / "tool/text").write_text("broken")
    bundle_and_leave(crossed)
    assert "should print 'made'" in crossed.fail("bootstrap", "--from", "b")
    assert not crossed.results()


def test_other_sources_damage_and_no_bundle_are_named(crossed):
    bundle_and_leave(crossed)
    alone = crossed.fail("bootstrap", "--without=data", "--source=tool=portable")
    assert "tool (portable) is built on a PC" in alone
    (crossed.root / "tool/text").write_text("made anew")
    assert "in another checkout: text changed" in crossed.fail("bootstrap", "--from", "b")
    (crossed.root / "tool/text").write_text("made")
    (crossed.root / "b/results/tool.tar.gz").write_bytes(tarball({"tool": b"#!/bin/sh\necho made"}))
    assert "sha256 mismatch for tool.tar.gz" in crossed.fail("bootstrap", "--from", "b")
    assert not crossed.results()


@pytest.mark.skipif(platform.machine() == "riscv64", reason="riscv64 must be another machine")
@pytest.mark.parametrize(
    ("flags", "carried"),
    [
        ([], True),
        (["--without=data"], True),
        (["--with=data"], False),
        (["--source=tool=source"], False),
    ],
)
def test_the_manifest_chooses_for_a_board_unless_a_flag_differs(crossed, flags, carried):
    crossed.run("bundle", "--host=riscv64", *flags, "-o", "b")
    found = contents(crossed)
    assert (found["format"], list(found["results"])) == ((2, ["tool"]) if carried else (1, []))
    assert found["choices"]["dropped"] == (["data"] if carried else [])


def test_the_manifests_choices_name_its_components(crossed):
    crossed.header = "bundle: {riscv64: {without: dta}}\n"
    crossed.add_data()
    assert "bundle names unknown 'dta' (did you mean 'data'?)" in crossed.fail("bundle")


def test_python_alone_starts_from_a_bundle_with_the_locked_packages(tmp_path):
    """With a stand-in for the bootstrapper, which shows what it can import."""
    checkout, bundle = tmp_path / "checkout", tmp_path / "a bundle"
    package = checkout / "bootstrap/triton_riscv_bootstrap"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    cli = "import greeting, yaml\ndef main(words): print(greeting.VERSION, yaml.PURE, *words[:2])\n"
    (package / "cli.py").write_text(cli)
    shutil.copy(project.ROOT / "bootstrap/start.py", package.parent)
    packages = {
        "wheels/greeting.whl": wheel("greeting", "1.0"),
        "wheels/pyyaml.tar.gz": tarball({"pyyaml/lib/yaml/__init__.py": b"PURE = True"}),
    }
    (bundle / "wheels").mkdir(parents=True)
    for name, content in packages.items():
        (bundle / name).write_bytes(content)
    members = {sha256(content): name for name, content in packages.items()}
    pin = f"bootstrap-packages/prebuilt/{platform.machine()}"
    pins = {"pins": {pin: {"files": [{"sha256": digest} for digest in members]}}}
    host = {"arch": platform.machine(), "python": "{}.{}".format(*sys.version_info)}

    def start(lock=pins, **changes):
        (checkout / "toolchain.lock").write_text(json.dumps(lock))
        (bundle / "bundle.json").write_text(
            json.dumps(pins | host | {"members": members} | changes)
        )
        command = [sys.executable, "-S", package.parent / "start.py", "--offline", "--from", bundle]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    assert start() == "1.0 True bootstrap --offline\n"
    assert "and Python 3.99, not for" in start(python="3.99")
    assert "toolchain.lock pins them" in start(lock={"pins": {pin: {"files": []}}})
    (bundle / "wheels/greeting.whl").write_bytes(wheel("greeting", "2.0"))
    assert "sha256 mismatch for wheels/greeting.whl" in start()
