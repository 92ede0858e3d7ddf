"""How the backend is found, and what it can do without."""

from dataclasses import replace

import pytest
from triton.backends import backends

from support.add import launch_add
from support.children import run_script
from triton_riscv.driver import CPUDriver


@pytest.mark.parametrize(
    "first",
    [
        "triton_riscv.compiler",
        "triton_riscv.driver",
        "triton_riscv.libdevice",
        "triton.backends.triton_shared.compiler",
    ],
)
def test_any_module_may_be_imported_first(tmp_path, first):
    code = f"""
    import {first}
    import triton
    from triton.backends.triton_shared.compiler import CPUBackend
    from triton.backends.triton_shared.driver import CPUDriver

    assert triton.backends.backends["cpu"].compiler is CPUBackend
    print(triton.backends.backends["cpu"].driver is CPUDriver)
    """
    assert run_script(tmp_path, code).stdout == "True\n"


def test_upstreams_set_up_works_without_torch(tmp_path):
    code = """
    class WithoutTorch:
        def find_spec(name, path, target=None):
            if name == "torch":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, WithoutTorch)
    import triton
    from triton.backends.triton_shared.driver import CPUDriver
    from support.add import launch_add

    triton.runtime.driver.set_active(CPUDriver())
    print(triton.testing.do_bench(launch_add, warmup=1, rep=1) > 0)
    """
    assert run_script(tmp_path, code).stdout == "True\n"


def test_ttir_runs_without_triton(target, tmp_path):
    (tmp_path / "add.ttir").write_text(launch_add().asm["ttir"])
    code = """
    sys.modules["triton"] = sys.modules["torch"] = None
    from pathlib import Path
    import numpy as np
    import triton_riscv.launch.launcher

    x = triton_riscv.from_numpy(np.arange(3, dtype=np.float32))
    triton_riscv.compile_ttir(Path(__file__).with_name("add.ttir").read_text())[(1,)](x, x, x, 3)
    print(x.numpy())
    """
    assert run_script(tmp_path, code).stdout == "[0. 2. 4.]\n"


def test_a_gpu_comes_first_unless_the_cpu_is_asked_for(monkeypatch):
    class Gpu:
        is_active = staticmethod(lambda: True)

    monkeypatch.delenv("TRITON_DEFAULT_BACKEND", raising=False)
    monkeypatch.setitem(backends, "gpu", replace(backends["cpu"], driver=Gpu))
    assert not CPUDriver.is_active()
    monkeypatch.setenv("TRITON_DEFAULT_BACKEND", "cpu")
    assert CPUDriver.is_active()
