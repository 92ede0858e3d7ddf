import pytest


@pytest.fixture(params=["native", "qemu"])
def target(request, monkeypatch):
    """Runs a test on both targets."""
    monkeypatch.setenv("TRITON_RISCV_TARGET", request.param)
    return request.param


@pytest.fixture
def qemu(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_TARGET", "qemu")
    for name in ("MARCH", "QEMU", "QEMU_CPU", "VLEN"):
        monkeypatch.delenv(f"TRITON_RISCV_{name}", raising=False)


@pytest.fixture
def native(monkeypatch):
    monkeypatch.setenv("TRITON_RISCV_TARGET", "native")
