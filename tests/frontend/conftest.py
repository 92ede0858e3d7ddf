import os
import shutil
import subprocess
import sys

import pytest
from triton._C import libtriton

from triton_riscv.tools import installed_tools
from triton_riscv_bootstrap.store import Store


@pytest.fixture(scope="session")
def wheel():
    """Triton's own library, which is the oracle."""
    if not libtriton.__file__.endswith(".so"):
        pytest.skip("this environment has the portable front end, and nothing to compare it with")
    return libtriton


@pytest.fixture(scope="session")
def portable(wheel, tmp_path_factory):
    """The variables with which Python imports the portable front end, as its recipe installs it."""
    folder = tmp_path_factory.mktemp("portable")
    store = Store(folder / "store")
    for download in Store().downloads.glob("*/triton-*.whl"):
        link = store.download(download.parent.name, download.name)
        link.parent.mkdir(parents=True)
        link.symlink_to(download)
    command = [sys.executable, "-m", "triton_riscv_bootstrap", "bootstrap", "--locked"]
    elsewhere = {"TRITON_RISCV_STORE": str(store.root), "TRITON_VENV": str(folder / "venv")}
    environment = os.environ | elsewhere | {"TRITON_DIR": ""}
    subprocess.run(
        [*command, "--only=triton", "--source=triton=portable"], env=environment, check=True
    )
    (site,) = store.results.glob("triton-*/site-packages")
    return {
        "PYTHONPATH": str(site),
        "TRITON_CACHE_DIR": str(folder / "cache"),
        # The environment's own would warn that this Triton shadows the pinned one.
        "TRITON_RISCV_TOOLS": str(shutil.copy(installed_tools().file, folder)),
    }
