import codecs

import pytest

from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import manifest

GOOD = f"""\
format: 1
components:
  zlib:
    version: 3.10
    recipe: files
    prebuilt:
      archive:
        url: http://127.0.0.1/zlib-{{version}}.tar.gz
        sha256: {"ab" * 32}
  tool:
    version: 010
    needs: zlib
    source:
      git: {{url: /some/where, commit: {"cd" * 20}}}
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "toolchain.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return manifest.load(path).model_dump(exclude_unset=True)

    return load


def test_numbers_stay_as_typed(load):
    components = load(GOOD)["components"]
    assert [component["version"] for component in components.values()] == ["3.10", "010"]
    assert components["zlib"]["prebuilt"]["archive"]["url"] == ["http://127.0.0.1/zlib-3.10.tar.gz"]


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + GOOD.encode(),
        GOOD.encode("utf-16"),
        GOOD.replace("\n", "\r\n"),
        GOOD.replace("ab" * 32, "AB" * 32).replace("cd" * 20, "CD" * 20),
        GOOD.replace("\n", "  \n").rstrip(),
        f"---\n# café\n{GOOD}...\n",
        GOOD.replace("needs: zlib", "needs: [zlib]"),
    ],
    ids=["bom", "utf-16", "crlf", "upper-case hex", "spaces", "markers", "list"],
)
def test_a_manifest_as_people_save_it_is_the_same(load, saved):
    assert load(saved) == load(GOOD)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("version: 3.10", "verison: 3.10", 4, "unknown key 'verison'.*did you mean 'version'"),
        ("format: 1", "format:\xa01", 2, "line 1 has a no-break space"),
        ("sha256:", "sha265:", 9, "unknown key 'sha265'"),
        ("components:", "component:", 2, "unknown key 'component'"),
        ("recipe: files", "version: 4", 5, "repeated key 'version', first given on line 4"),
        ("recipe: files", "needs: tool", 5, "cycle: zlib -> tool -> zlib"),
        ("needs: zlib", "needs: zlip", 12, "unknown 'zlip'.*did you mean 'zlib'"),
        ("cd" * 20, "main", 14, "'main' is not a full commit.*branch"),
        ("cd" * 20, "cd12345", 14, "is not a full commit"),
        ("ab" * 32, "ab" * 31, 9, "is not a sha256"),
        ("/some/where", "--upload-pack=x", 14, "is not a git address"),
        ("recipe: files", "recipe: ../files", 5, "is not a name"),
        ("recipe: files", "use: source", 5, "no `source` section"),
        ("recipe: files", "use: {sparc: prebuilt}", 5, "'sparc'"),
        ("recipe: files", "optional: maybe", 5, "boolean, not 'maybe'"),
        ("    version: 010\n", "", 10, "lacks the key 'version'"),
        ("format: 1", "format: 2", 1, "format 2 is unknown"),
        ("    recipe", "\trecipe", 5, "not valid YAML"),
        ("needs: zlib", "needs: *nothing", 12, "names no finished anchor"),
    ],
)
def test_a_mistake_is_refused_with_file_line_and_cause(load, old, new, line, cause):
    with pytest.raises(BootstrapError, match=rf"toolchain\.yaml:{line}: .*{cause}"):
        load(GOOD.replace(old, new))


def laughs():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 10)]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD + "#" * 200_000, "limit for a manifest, 128 KiB"),
        (laughs(), "limit of 20000, with aliases expanded"),
        ("a: &a x\nb: [" + "*a, " * 101 + "]", "more aliases than the limit of 100"),
        ("[" * 100_000, "deeper than the limit of 20"),
        (b"format: 1\n# caf\xe9 \n", ":2: not UTF-8"),
        ("", "lacks the key 'format'"),
    ],
    ids=["size", "expansion", "aliases", "depth", "latin-1", "empty"],
)
def test_input_past_a_limit_is_refused(load, content, cause):
    with pytest.raises(BootstrapError, match=cause):
        load(content)


def test_a_host_can_replace_parts_of_a_pin(load, tmp_path):
    load(GOOD + "      needs: zlib\n      hosts: {riscv64: {recipe: other}}\n")
    pin = manifest.load(tmp_path / "toolchain.yaml").components["tool"].source
    assert (pin.on("riscv64").recipe, pin.on("riscv64").needs) == ("other", ["zlib"])
    assert pin.on("x86_64").recipe is None


@pytest.mark.parametrize("host", ["x86_64", "aarch64", "linux-riscv64"])
def test_our_own_manifest_plans_for_every_host(toy, host):
    output = toy.run("bootstrap", "--manifest", project.MANIFEST, "--dry-run", "--host", host)
    assert "-G Ninja" in output and "triton-riscv-opt" in output
    assert not toy.server.requests and not toy.results()


def test_an_ascii_locale_still_gets_the_message(toy):
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    toy.add_data(extra="evidence: café")
    assert r"not 'caf\xe9'" in toy.fail("bootstrap", env=plain)
    toy.add_data(version="1é")
    assert r"data 1\xe9 (prebuilt)" in toy.run("bootstrap", "--dry-run", env=plain)


@pytest.mark.parametrize(
    "line",
    ["wheels: numpy==2.4", "requirements: numpy>=2, <3", "conda: python >=3.11, <3.13"],
)
def test_a_list_of_one_needs_no_brackets(load, line):
    key, _, value = line.partition(": ")
    assert load(f"{GOOD}      {line}\n") == load(f"{GOOD}      {key}: ['{value}']\n")


@pytest.mark.parametrize(
    "line",
    [
        "wheels: numpy==2.4, torch==2.13",
        "wheels: numpy==2.4,torch==2.13",
        "wheels: numpy==2.4 torch==2.13",
        "wheels:\n        numpy==2.4\n        torch==2.13",
        'wheels: "numpy==2.4", "torch==2.13"',
        "wheels: {numpy==2.4}",
        "requirements: numpy torch",
        "conda: cmake, ninja",
        "debian: libc6 libgcc-s1",
        "needs: zlib,zlib",
        "ignore: test/*, docs/*",
        "index: http://127.0.0.1/a, http://127.0.0.1/b",
    ],
)
def test_a_longer_list_without_brackets_is_told_to_have_them(load, line):
    with pytest.raises(BootstrapError, match=r"toolchain\.yaml:15: .*write a list in brackets"):
        load(f"{GOOD}      {line}\n")


def test_a_bare_version_field_in_brackets_is_told_to_have_quotes(load):
    with pytest.raises(BootstrapError, match=r":15: .*put quotes around"):
        load(GOOD + "      wheels: [numpy=={version}]\n")
