"""A copy of the bootstrapper that a test may edit, and that a toy toolchain then runs."""

import shutil

from triton_riscv_bootstrap.project import ROOT


class Checkout:
    def __init__(self, folder):
        self.root, self.package = folder, folder / "bootstrap/triton_riscv_bootstrap"
        for name in ("bootstrap", "recipes"):
            shutil.copytree(ROOT / name, folder / name)
        for name in ("pyproject.toml", "toolchain.yaml", "toolchain.lock"):
            shutil.copy(ROOT / name, folder)
        self.env = {"PYTHONPATH": str(folder / "bootstrap")}

    def edit(self, name, old, new):
        text = (self.package / name).read_text()
        assert old in text
        (self.package / name).write_text(text.replace(old, new))
