import re

from support.repositories import diff, write_files

PATCH = diff("a.txt", "old\n", "new\n")


def test_every_patch_that_no_build_applies_is_named_with_the_reason(toy):
    toy.add_data()
    toy.add_hello()
    toy.add("tool", f"version: 1\nrecipe: cmake\nsource: {{git: {{url: /x, commit: {'0' * 40}}}}}")
    unused = {
        "0001.patch": "belongs in patches/COMPONENT/",
        "Tool/1.patch": r"no component 'Tool' \(did you mean 'tool'",
        "data/1.patch": r"data \(prebuilt\) is not built from",
        "hello/1.diff": "built from the folder hello",
        "tool/2.patch.txt": "a series is the",
        "tool/3-no-ending": "a series is the",
        "tool/more/4.patch": "a series is the",
    }
    quiet = ["tool/1.patch", "tool/1.patch~", "tool/0.patch.dropped", "tool/README.md"]
    write_files(toy.root / "patches", dict.fromkeys([*unused, *quiet], PATCH))
    for command in (["bootstrap", "--dry-run"], ["status"], ["doctor", "--offline"]):
        lines = re.findall(r"patches/\S+ is not applied: .*", toy.run(*command))
        assert len(lines) == len(unused)
        for line, (name, reason) in zip(lines, unused.items(), strict=True):
            assert name.startswith(line.split()[0][8:]) and re.search(reason, line)
    for command in (["bootstrap", "--without", "tool,hello"], ["patch", "status"]):
        assert "no component 'Tool'" in toy.run(*command)
