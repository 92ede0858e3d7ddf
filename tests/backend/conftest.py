import os

import pytest

from triton_riscv.settings import current_settings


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


@pytest.fixture
def setting(monkeypatch):
    for name in list(os.environ):
        if name.startswith("TRITON_RISCV_") and name != "TRITON_RISCV_TOOLS":
            monkeypatch.delenv(name)

    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"TRITON_RISCV_{name}", value)
        return current_settings()

    return set_variables
