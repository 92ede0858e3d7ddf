import json
import shutil
import tarfile

import pytest

from support import repositories
from support.isolation import no_network
from support.toy import CMAKE_LISTS, MAIN, tarball, zipped

BACKEND = """\
import shutil
def build_wheel(folder, *_, **__):
    import greeting
    return shutil.copy("slow-1.0-py3-none-any.whl", folder).rpartition("/")[2]
"""


def installable(name):
    """A wheel that pip accepts."""
    info = f"{name}-1.0.dist-info"
    return zipped(
        {
            f"{name}.py": "",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{info}/RECORD": "",
        }
    )


def go_elsewhere(toy):
    """As another machine with the same checkout."""
    shutil.rmtree(toy.store)
    shutil.rmtree(toy.venv, ignore_errors=True)


def offline(toy, bundle, *flags):
    return toy.run("bootstrap", "--offline", "--from", bundle, *flags, prefix=no_network())


def add_git_component(toy, folder):
    inner, outer = folder / "inner", folder / "outer"
    repositories.commit(inner, {"answer.c": "int answer(void) { return 7; }\n"})
    repositories.commit(outer, {"main.c": "an earlier commit"})
    lists = CMAKE_LISTS.replace("answer.c", "inner/answer.c")
    commit = repositories.commit(outer, {"CMakeLists.txt": lists, "main.c": MAIN}, {"inner": inner})
    toy.add(
        "hello",
        f"""
        version: 1
        recipe: cmake
        source:
          git: {{url: "{outer}", commit: {commit}, submodules: true}}
          options: {{programs: bin/hello}}
        """,
    )
    return inner, outer


@pytest.mark.parametrize("name", ["all of it.tar", "földer"])
def test_a_bundle_bootstraps_with_no_network(toy, tmp_path, name):
    toy.add_data()
    toy.publish_wheel("1.0")
    toy.add_greeting()
    upstreams = add_git_component(toy, tmp_path)
    toy.run("lock")
    toy.run("bundle", "--output", name)
    assert not toy.venv.exists() and not toy.results()
    go_elsewhere(toy)
    for repository in upstreams:
        shutil.rmtree(repository)

    offline(toy, name)
    assert toy.use("data") == "data 1"
    assert toy.use("greeting") == "greeting 1.0"
    assert toy.use("hello").startswith("7 from")


def test_offline_without_a_bundle_says_how_to_get_one(toy):
    toy.add_data()
    assert "triton-riscv bundle" in toy.fail("bootstrap", "--offline")
    assert not toy.server.requests


def test_a_bundle_for_another_host_has_that_hosts_files(toy):
    for arch in ("x86_64", "riscv64"):
        toy.publish_wheel("1.0", f"cp313-cp313-manylinux_2_28_{arch}")
    toy.publish_wheel("1.0")
    toy.add_greeting()
    toy.run("lock")
    toy.run("bundle", "--host", "riscv64", "--python", "3.13")
    with tarfile.open(toy.root / "triton-riscv-riscv64-py3.13.tar") as tar:
        (name,) = (name for name in tar.getnames() if name.endswith(".whl"))
    assert name.endswith("cp313-manylinux_2_28_riscv64.whl")
    output = toy.fail("bootstrap", "--offline", "--from", "triton-riscv-riscv64-py3.13.tar")
    assert "is for linux-riscv64, Python 3.13, not for" in output


def test_a_bundle_brings_its_choices_and_the_digests_recorded_for_it(toy):
    toy.add_data()
    toy.publish_wheel("1.0", index="/other")
    toy.add_greeting(extra=f"index: {toy.server.address}/other")
    toy.run("lock")
    lock = toy.manifest.with_suffix(".lock")
    pins = json.loads(lock.read_text())
    for entry in pins["pins"].values():
        entry["files"] = []
    lock.write_text(json.dumps(pins))
    toy.run("bundle", "--without", "data", "-o", "b.tar")
    go_elsewhere(toy)
    lock.write_text(json.dumps(pins))

    assert "--locked" in toy.fail("bootstrap", "--offline", "--from", "b.tar", "--locked")
    assert "recording it" in offline(toy, "b.tar")
    assert toy.use("greeting") == "greeting 1.0"
    output = toy.fail("bootstrap", "--offline", "--from", "b.tar", "--with", "data")
    assert "b.tar: does not hold it" in output


def test_a_source_distribution_comes_with_what_builds_it(toy, tmp_path):
    project = '[build-system]\nrequires = ["greeting"]\nbuild-backend = "b"\nbackend-path = ["."]\n'
    sdist = tarball(
        {
            "slow-1.0/PKG-INFO": b"Metadata-Version: 2.2\nName: slow\nVersion: 1.0\n",
            "slow-1.0/pyproject.toml": project.encode(),
            "slow-1.0/b.py": BACKEND.encode(),
            "slow-1.0/slow-1.0-py3-none-any.whl": installable("slow"),
        }
    )
    (tmp_path / "slow-1.0.tar.gz").write_bytes(sdist)
    (tmp_path / "greeting-1.0-py3-none-any.whl").write_bytes(installable("greeting"))
    online = {"PIP_FIND_LINKS": str(tmp_path), "PIP_NO_INDEX": "1"}
    toy.add("slow", "{version: 1, recipe: wheels, prebuilt: {requirements: [slow]}}")
    toy.run("lock", env=online)
    toy.run("bundle", "-o", "b.tar", env=online)
    go_elsewhere(toy)
    offline(toy, "b.tar")
    assert toy.use("python", "-c", "import slow; print(slow.__name__)") == "slow"


def test_damage_is_named_and_nothing_damaged_is_used(toy, tmp_path):
    toy.add_data()
    add_git_component(toy, tmp_path)
    toy.run("bundle", "-o", "b")
    toy.run("bundle", "-o", "b.tar")
    go_elsewhere(toy)
    bundle = toy.root / "b"

    def refusal(path, content, *flags, name="b"):
        sound = path.read_bytes()
        path.write_bytes(content(sound))
        output = toy.fail("bootstrap", "--offline", "--from", name, *flags)
        path.write_bytes(sound)
        assert not toy.results() and not toy.venv.exists()
        return output

    def flip(sound):
        return sound[:100] + bytes([sound[100] ^ 1]) + sound[101:]

    archive, pack = next(bundle.glob("files/*/*")), next(bundle.glob("git/*"))
    assert "sha256 mismatch for data-1.tar.gz" in refusal(archive, flip, "--only", "data")
    assert "does not hold that commit" in refusal(pack, flip, "--only", "hello")
    cut = refusal(toy.root / "b.tar", lambda sound: sound[:9000], "--only", "data", name="b.tar")
    assert "cut short" in cut
    newer = refusal(bundle / "bundle.json", lambda s: s.replace(b'"format": 1', b'"format": 3'))
    assert "has format 3" in newer
    assert "there is no bundle" in toy.fail("bootstrap", "--from", "absent")
    offline(toy, "b")
    assert toy.use("hello").startswith("7 from")


def test_only_an_earlier_bundle_is_replaced(toy):
    toy.add_data()
    assert "is not a bundle" in toy.fail("bundle", "-o", toy.manifest)
    toy.run("bundle", "-o", "b")
    toy.add_data("2")
    toy.run("bundle", "-o", "b")
    assert [path.name for path in toy.root.glob("b/files/*/*")] == ["data-2.tar.gz"]
    (toy.root / "b/notes.txt").write_text("mine")
    assert "notes.txt" in toy.fail("bundle", "-o", "b")
    assert (toy.root / "b/notes.txt").read_text() == "mine"
