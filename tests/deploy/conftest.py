import pytest

_VARIABLES = "CC OBJDUMP SYSROOT QEMU QEMU_CPU MARCH MABI TARGET_TRIPLE LLC_FEATURES VLEN THREADS"


@pytest.fixture(autouse=True)
def pinned_tools(monkeypatch, tmp_path):
    """Each test starts in an empty folder, with no cross tool chosen."""
    monkeypatch.chdir(tmp_path)
    for name in _VARIABLES.split():
        monkeypatch.delenv(f"TRITON_RISCV_{name}", raising=False)


@pytest.fixture
def nothing_compiles(monkeypatch, tmp_path):
    from triton_riscv.deploy.signature import Signature

    monkeypatch.setattr(Signature, "compile", lambda *arguments: pytest.fail("it was compiled"))
    yield
    assert not [file for file in tmp_path.iterdir() if file.suffix in (".elf", ".a", ".so")]
