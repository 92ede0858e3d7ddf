import pytest

from support.inspected import launch
from triton_riscv import CompileError, SettingError
from triton_riscv.compilation.dumps import parse_dumps


def test_always_compile_bypasses_the_cache(monkeypatch, tmp_path):
    def written():
        launch()
        (assembly,) = tmp_path.glob("cache/*/shift.asm")
        return assembly.stat().st_mtime_ns

    first = written()
    assert written() == first
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    assert written() > first


def test_mlir_dump_covers_tritons_passes_and_ours_even_when_cached(monkeypatch, capfd):
    monkeypatch.setenv("MLIR_ENABLE_DUMP", "1")
    for _ in range(2):
        launch()
        dumps = parse_dumps(capfd.readouterr().err)
        assert "inliner" in dumps[0].name and "tt.load" in dumps[0].text
        assert any("linalg.generic" in dump.text for dump in dumps)
        assert dumps[-1].when == "After" and "llvm.func @shift_programs" in dumps[-1].text


@pytest.mark.parametrize(("name", "shown"), [("shift", True), ("other", False), ("0", False)])
def test_mlir_dump_of_one_kernel(name, shown, monkeypatch, capfd):
    monkeypatch.setenv("MLIR_ENABLE_DUMP", name)
    launch()
    assert ("trv-build-entry" in capfd.readouterr().err) == shown


def test_dump_path_starts_anew_and_keeps_every_kernel(monkeypatch, capfd, tmp_path):
    file = tmp_path / "passes of a run.mlir"
    file.write_text("from an earlier run")
    monkeypatch.setenv("MLIR_ENABLE_DUMP", "1")
    monkeypatch.setenv("MLIR_DUMP_PATH", str(file))
    launch(16)
    launch(32)
    assert "IR Dump" not in capfd.readouterr().err
    assert file.read_text().startswith("// -----// IR Dump Before")
    names = [dump.name for dump in parse_dumps(file.read_text())]
    assert names[: len(names) // 2] == names[len(names) // 2 :]
    assert sum("trv-build-entry" in name for name in names) == 2


def test_llvm_dump(monkeypatch, capfd):
    monkeypatch.setenv("LLVM_IR_ENABLE_DUMP", "1")
    assert launch()[0] == 1234
    shown = capfd.readouterr().err
    assert "IR Dump After InstCombinePass" in shown and "Machine code for function" in shown


def test_llvm_debug_works_or_says_why_not(monkeypatch, capfd):
    monkeypatch.setenv("TRITON_LLVM_DEBUG_ONLY", "isel")
    launch()
    shown = capfd.readouterr().err
    assert "needs an LLVM built with assertions" in shown or "Instruction selection" in shown


def test_shared_dump_keeps_each_kernel(monkeypatch, tmp_path):
    launch(16)
    monkeypatch.setenv("TRITON_SHARED_DUMP_PATH", str(tmp_path / "new" / "folder"))
    assemblies = {launch(16)[1].asm["asm"], launch(32)[1].asm["asm"]}
    folders = list(tmp_path.glob("new/folder/*"))
    assert {(folder / "shift.asm").read_text() for folder in folders} == assemblies
    for folder in folders:
        stages = {file.suffix for file in folder.iterdir()}
        assert stages == {".ttir", ".linalg", ".vector", ".llir", ".asm", ".o"}
        assert (folder / "shift.o").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize("variable", ["TRITON_SHARED_DUMP_PATH", "MLIR_DUMP_PATH"])
def test_unwritable_dump_path_is_named(variable, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MLIR_ENABLE_DUMP", str(int(variable == "MLIR_DUMP_PATH")))
    monkeypatch.setenv(variable, str(tmp_path / "file" / "below"))
    with pytest.raises(SettingError, match=f"cannot write to {variable}"):
        launch()


@pytest.fixture
def override(monkeypatch, tmp_path):
    """Dumps the kernel, and overrides one stage with an edited copy."""

    def edit(stage, old, new):
        with monkeypatch.context() as dumping:
            dumping.setenv("TRITON_KERNEL_DUMP", "1")
            launch()
        (dumped,) = tmp_path.glob(f"dump/*/shift.{stage}")
        edited = tmp_path / "override" / dumped.parent.name / dumped.name
        edited.parent.mkdir(parents=True)
        # As some editors save it.
        mark = "" if stage == "ttir" else "\ufeff"
        edited.write_text(mark + dumped.read_text().replace(old, new), newline="\r\n")
        monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")

    return edit


@pytest.mark.parametrize("stage", ["ttir", "linalg", "vector", "llir", "asm"])
def test_override_changes_the_result_only_while_it_is_on(stage, override, monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_TARGET", "qemu")
    assert launch()[0] == 1234
    override(stage, "1234", "1235")
    assert launch()[0] == 1235
    monkeypatch.delenv("TRITON_KERNEL_OVERRIDE")
    assert launch()[0] == 1234


def test_broken_override_is_located_in_a_file_that_stays(override):
    override("linalg", "arith.addi", "arith.plus")
    with pytest.raises(CompileError, match=r"reproducers/.*shift\.linalg:\d+:\d+: error: .*plus"):
        launch()
