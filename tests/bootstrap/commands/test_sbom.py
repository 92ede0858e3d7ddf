import json
import subprocess
import sys

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packageurl import PackageURL

from support import repositories
from triton_riscv_bootstrap import project


def validated(text):
    """Against CycloneDX's own schema. Returns the components by reference."""
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    assert validator.validate_str(text) is None
    assert validator.validate_str(text.replace('"library"', '"libary"')) is not None
    bom = json.loads(text)
    components = {component["bom-ref"]: component for component in bom["components"]}
    assert len(components) == len(bom["components"])
    assert {name for entry in bom["dependencies"] for name in entry["dependsOn"]} == {*components}
    return components


def patches_of(component):
    listed = component.get("pedigree", {}).get("patches", [])
    return {patch["diff"]["url"]: patch["diff"]["text"]["content"] for patch in listed}


@pytest.mark.parametrize("host", ["x86_64", "riscv64"])
def test_our_own_toolchain(toy, host):
    command = [sys.executable, "-m", "triton_riscv_bootstrap", "sbom", "--host", host]
    env = toy.env | {"TRITON_VENV": str(toy.venv), "TRITON_RISCV_STORE": str(toy.store)}
    components = validated(subprocess.check_output(command, env=env, text=True))
    series = {path.name: path.read_text() for path in project.ROOT.glob("patches/triton/*.patch")}
    applied = {name: text for name, text in series.items() if "\nOpt-In:" not in text}
    assert applied and patches_of(components["triton"]) == applied

    lock = json.loads((project.ROOT / "toolchain.lock").read_text())["pins"]
    name = {"x86_64": "llvm/prebuilt", "riscv64": "triton/portable"}[host]
    by_digest = {hash["content"]: c for c in components.values() for hash in c.get("hashes", [])}
    for file in lock[f"{name}/{host}"]["files"]:
        package = PackageURL.from_string(by_digest[file["sha256"]]["purl"])
        assert (package.name, package.version) == (file["name"], file["version"])
    assert not toy.server.requests


def test_commits_and_patches_are_there_and_credentials_are_not(toy):
    toy.add_data(urls=[toy.server.address.replace("://", "://me:secret@")])
    toy.add(
        "hello",
        f"""
        version: 1
        recipe: cmake
        source:
          git: {{url: "me@example.invalid:hello.git", commit: {"a" * 40}}}
        """,
    )
    patch = "Subject: Grüße\n\n" + repositories.diff("main.c", "old\n", "new\n")
    repositories.write_files(toy.root, {"patches/hello/0001-greet.patch": patch})
    text = toy.run("sbom")
    hello = validated(text)["hello"]
    assert hello["pedigree"]["commits"] == [{"uid": "a" * 40}]
    assert hello["externalReferences"][0]["url"] == "ssh://example.invalid/hello.git"
    assert patches_of(hello) == {"0001-greet.patch": patch}
    assert "secret" not in text
    toy.run("sbom", "--output", "bom.json")
    assert (toy.root / "bom.json").read_text() == text
