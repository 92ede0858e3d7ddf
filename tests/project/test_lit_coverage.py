"""Each pass, and each diagnostic in native/, has a lit test."""

import itertools
import re
from collections import Counter

import pytest

from support.manual import ROOT, pass_sections

NATIVE = ROOT / "native"
STRING = r'"((?:\\.|[^"\\])*)"'
REPORTS = r"\b(?:emit(?:Op)?Error|emitWarning|emitRemark|remark|createStringError|refuse|fail)\("
# A statement that reports something, from the call to the semicolon.
STATEMENT = re.compile(rf"(?:{REPORTS}|\berrs\(\) <<)(?:{STRING}|[^\";])*;")
UNREACHABLE = {
    "this LLVM cannot write assembly for the target",  # each of the three targets can
}


def texts(folder, *suffixes):
    files = (path for path in sorted(folder.rglob("*")) if path.suffix in suffixes)
    return [path.read_text("utf-8") for path in files]


LIT = "\n".join(texts(NATIVE / "test", ".mlir", ".ttir", ".test"))


@pytest.mark.parametrize("name", pass_sections())
def test_a_pass_has_a_lit_test_that_runs_it_by_name(name):
    commands = "\n".join(re.findall(r"(?:RUN|DEFINE):.*", LIT))
    assert re.search(rf"--{name}(?![\w-])", commands), f"no test in native/test runs --{name}"


def messages(source):
    """The fixed parts of each diagnostic."""
    source = re.sub(r'"\s*\n\s*"', "", source)
    for statement in STATEMENT.finditer(source):
        parts = re.findall(STRING, statement[0].replace("error: ", "").replace("\\n", ""))
        if parts := tuple(part.strip() for part in parts if re.search(r"\w{3}", part)):
            yield parts


def word_pairs(*texts):
    return {pair for text in texts for pair in itertools.pairwise(re.findall(r"\w+", text))}


def unchecked(sources, tests):
    """The diagnostics of which no test expects two words in a row that set them apart."""
    lines = re.findall(r"(?:expected-\w+|\b(?!RUN|DEFINE)[A-Z][A-Z\d-]+:)(.*)", tests)
    expected = word_pairs(*lines)
    found = {parts: word_pairs(*parts) for source in sources for parts in messages(source)}
    uses = Counter(pair for pairs in found.values() for pair in pairs)
    for parts, pairs in found.items():
        telling = {pair for pair in pairs if uses[pair] == 1} or pairs
        if not (telling & expected if telling else any(parts[0] in line for line in lines)):
            yield " ... ".join(parts)


def test_each_diagnostic_is_expected_by_a_lit_test():
    sources = texts(NATIVE / "lib", ".cpp", ".h") + texts(NATIVE / "tools", ".cpp")
    missing = set(unchecked(sources, LIT)) - UNREACHABLE
    assert not missing, "no lit test expects:\n" + "\n".join(sorted(missing))


def test_a_diagnostic_with_no_test_is_found():
    source = """
        return emitError(loc, "this does not fit; "
                              "try less");
        op.emitOpError("this does not fit in ") << bytes << " bytes";
    """
    tests = "// Nothing here says: not fit in\n// expected-error {{this does not fit; try less}}"
    assert list(unchecked([source], tests)) == ["this does not fit in ... bytes"]
