import json


def findings(toy, *flags, status, **options):
    """Those that are not good, as one text for each topic."""
    child = toy.start("doctor", "--json", *flags, **options)
    output = child.communicate()[0]
    assert child.returncode == status, output
    found = {}
    for finding in json.loads(output):
        if finding["verdict"] != "ok":
            assert finding["advice"]
            found[finding["topic"]] = found.get(finding["topic"], "") + str(finding)
    return found


def test_it_follows_a_toolchain_from_absent_to_sound_to_damaged(toy):
    toy.add_data()
    assert "has no toolchain yet" in findings(toy, status=0)["environment"]
    assert not toy.store.exists()
    toy.run("bootstrap")
    assert findings(toy, status=0) == {}
    assert "No problems found" in toy.run("doctor")
    (toy.result("data") / "blob").unlink()
    assert "damaged: blob" in findings(toy, status=1)["environment"]


def test_one_run_names_every_problem(toy):
    toy.publish_wheel("1.0")
    toy.add_greeting()
    toy.add_hello()
    toy.add("tool", f"version: 1\nrecipe: cmake\nsource: {{git: {{url: /x, commit: {'0' * 40}}}}}")
    toy.run("lock")
    assert "network" not in findings(toy, status=0)
    toy.server.close()
    env = {
        "PATH": "/nowhere",
        "TRITON_RISCV_STORE": str(toy.manifest / "store"),
        "TRITON_RISCV_VLEN": "100",
        "TRITON_RISCV_BINARY_CACHE": toy.server.address,
        "PIP_INDEX_URL": toy.server.address.replace("://", "://me:secret@"),
    }
    found = findings(toy, status=1, env=env)
    assert "apt install git" in found["git"] and "or patch tool" in found["git"]
    assert "apt install ninja-build" in found["prerequisites"]
    assert "is not a folder" in found["store"]
    assert "TRITON_RISCV_VLEN" in found["settings"]
    assert "TRITON_RISCV_MIRROR_PYPI" in found["network"] and "secret" not in found["network"]
    assert "refused" in found["binary cache"]
    assert "network" not in findings(toy, "--offline", status=0)


def test_git_is_not_asked_for_where_nothing_needs_it(toy):
    toy.add_data()
    assert "git" not in findings(toy, status=0, env={"PATH": "/nowhere"})


def test_a_faulty_manifest_is_a_finding(toy):
    toy.add_data(extra="optons: {}")
    assert "did you mean 'options'" in findings(toy, status=1)["manifest"]


def test_a_disk_that_is_too_small_is_a_problem(toy):
    toy.publish_wheel("1.0")
    toy.add_greeting()
    toy.run("lock")
    path = toy.manifest.with_suffix(".lock")
    lock = json.loads(path.read_text())
    for entry in lock["pins"].values():
        entry["files"][0]["size"] = 10**15
    path.write_text(json.dumps(lock))
    assert "triton-riscv gc" in findings(toy, status=1)["disk"]
