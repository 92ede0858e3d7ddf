import json
import os
import re
import shutil

from support.toy import Toy, actions
from triton_riscv_bootstrap import project


def compiled(toy):
    """The C files that the latest build compiled."""
    log = max(toy.store.glob("logs/*/hello.log"), key=os.path.getmtime).read_text()
    return sorted(re.findall(r"Building C object .*/(\w+\.c)", log))


def test_a_second_bootstrap_does_no_work_and_uses_no_network(toy, server):
    toy.add_data()
    toy.add_hello()
    first = actions(toy.run("bootstrap"))
    assert first == {"data": "installed", "hello": "built", "python": "updated"}
    server.requests.clear()
    before = {path: path.lstat().st_mtime_ns for path in toy.venv.rglob("*")}
    os.utime(toy.root / "hello/main.c")
    assert set(actions(toy.run("bootstrap")).values()) == {"up to date"}
    assert not server.requests
    assert before == {path: path.lstat().st_mtime_ns for path in toy.venv.rglob("*")}


def test_an_edit_rebuilds_one_file_and_says_why(toy):
    toy.add_data()
    toy.add_hello(answer=42)
    toy.run("bootstrap")
    toy.add_hello(answer=43)
    assert toy.run("status").splitlines() == ["data: up to date", "hello: answer.c changed"]
    assert toy.use("hello").startswith("42")
    output = toy.run("rebuild")
    assert "hello: answer.c changed" in output and actions(output)["data"] == "up to date"
    assert compiled(toy) == ["answer.c"] and toy.use("hello").startswith("43")
    toy.add_hello(answer=42)
    assert actions(toy.run("rebuild"))["hello"] == "reused"


def test_a_changed_pin_option_recipe_or_need_is_a_reason(toy):
    recipe = toy.root / "recipes/files/recipe.py"
    recipe.parent.mkdir(parents=True)
    code = (
        "from triton_riscv_bootstrap.building.base_recipes import Files\n"
        "class Prebuilt(Files):\n  flag = 1\n"
    )
    recipe.write_text(code)
    toy.add_data()
    toy.add("user", "version: 1\nrecipe: files\nneeds: data\nprebuilt: {options: {level: 1}}")
    toy.run("bootstrap")
    recipe.write_text(f"# a comment\n{code}  def verify(self, steps): pass\n")
    assert toy.run("status").count("up to date") == 2
    recipe.write_text(code.replace("1", "2"))
    toy.add_data(version="2")
    toy.add("user", "version: 1\nrecipe: files\nneeds: data\nprebuilt: {options: {level: 3}}")
    report = json.loads(toy.run("status", "--json"))
    assert {name: entry["reason"] for name, entry in report.items()} == {
        "data": "version changed from 1 to 2, recipe changed, download data changed",
        "user": "recipe changed, option level changed from 1 to 3, data changed",
    }


def test_a_failed_build_names_the_users_file_and_keeps_the_working_toolchain(toy):
    toy.add_hello()
    toy.run("bootstrap")
    results = toy.results()
    toy.add_hello(answer="undeclared")
    output = toy.fail("rebuild")
    assert f"{toy.root}/hello/answer.c:1:" in output and "hello.log" in output
    assert toy.results() == results and toy.use("hello").startswith("42")


def test_a_moved_checkout_and_a_moved_store_go_on_working(toy, tmp_path):
    toy.publish_wheel("1.0")
    toy.add_greeting()
    toy.add_hello()
    toy.run("lock")
    toy.run("bootstrap")
    toy.root = toy.root.rename(tmp_path / "moved")
    assert toy.use("greeting") == "greeting 1.0"
    assert actions(toy.run("bootstrap"))["hello"] == "up to date"
    assert str(toy.venv) in (toy.venv / "bin/activate").read_text()
    toy.store = toy.store.rename(tmp_path / "other store")
    toy.add_hello(answer=7)
    assert "replacing the build folder, made under another path" in toy.run("rebuild")
    assert toy.use("hello").startswith("7") and toy.use("greeting") == "greeting 1.0"


def test_builds_are_identical_whatever_the_folder_and_the_environment(
    toy, tmp_path, build_programs
):
    other = Toy(tmp_path / "año 2 ü", toy.server, build_programs)
    (tmp_path / "yaml.py").write_text("raise SystemExit('the wrong yaml')")
    stray = {"CFLAGS": "-Danswer=1", "LDFLAGS": "-s", "CC": "false", "PYTHONPATH": str(tmp_path)}
    toy.publish_wheel("1.0")
    for each, env in ((toy, {}), (other, stray)):
        each.add_hello()
        each.add_greeting()
        each.run("lock", env=env)
        each.run("bootstrap", env=env)
    assert toy.results() == other.results()
    assert (toy.venv / "bin/hello").read_bytes() == (other.venv / "bin/hello").read_bytes()
    other.env["LC_ALL"] = "C"
    assert other.use("greeting") == "greeting 1.0"


def test_choices_are_remembered_until_reset(toy):
    toy.add_data()
    toy.add("extra", "version: 1\nrecipe: files\noptional: true\nprebuilt:")
    assert "extra" not in actions(toy.run("bootstrap"))
    toy.run("bootstrap", "--with", "extra", "--without", "data")
    assert not (toy.venv / "bin/data").is_symlink()
    assert list(actions(toy.run("rebuild"))) == ["extra", "python"]
    assert list(actions(toy.run("bootstrap", "--reset"))) == ["data", "python"]
    assert "did you mean 'extra'" in toy.fail("bootstrap", "--with", "extar")


def test_missing_prerequisites_are_reported_together_before_any_work(toy, server, tmp_path):
    toy.add_data()
    toy.add_hello()
    toy.add("absent", "version: 1\nrecipe: wheels\nsystem:")
    output = toy.fail("bootstrap", env={"PATH": str(tmp_path)})
    assert all(f"\n  {name} " in output for name in ("cc", "cmake", "ninja"))
    assert "the Python package absent" in output
    assert not server.requests and not toy.results()


def test_nothing_from_a_manifest_reaches_a_shell(toy):
    text = "$(touch pwned); `touch pwned` | touch pwned"
    toy.add_data()
    toy.add(
        "data", toy.components["data"].replace("verify: bin/data", f"verify: [bin/data, '{text}']")
    )
    toy.run("bootstrap")
    assert text in toy.logs() and not list(toy.root.parent.rglob("pwned"))


def test_verify_finds_damage_and_bootstrap_repairs_it(toy):
    toy.add_data()
    toy.run("bootstrap")
    (download,) = toy.store.glob("downloads/*/*")
    for path in (download, toy.result("data") / "blob"):
        sound, times = path.read_bytes(), path.stat()
        path.write_bytes(b"X" + sound[1:])
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert path.name in toy.fail("verify")
        assert actions(toy.run("bootstrap"))["data"] == "repaired"
        assert path.read_bytes() == sound
    (toy.venv / "bin/data").unlink()
    assert "bin/data" in toy.fail("verify")
    shutil.rmtree(toy.result("data") / "bin")
    toy.run("bootstrap")
    toy.run("verify")
    assert toy.use("data") == "data 1"


def test_the_recipe_in_the_manual_works(toy):
    page = (project.ROOT / "docs/recipes.md").read_text()
    blocks = dict(re.findall(r"```(\w+)[^\n]*\n(.*?)```", page, re.DOTALL))
    toy.add_hello()
    toy.manifest.write_text(blocks["yaml"])
    (toy.root / "recipes/hello").mkdir(parents=True)
    (toy.root / "recipes/hello/recipe.py").write_text(blocks["python"])
    assert "-DBUILD_TESTING=OFF" in toy.run("bootstrap", "--dry-run")
    assert not toy.results()
    toy.run("bootstrap")
    assert toy.use("hello").startswith("42")
