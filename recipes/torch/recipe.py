"""The CPU build of PyTorch. Kernels take its tensors; nothing here computes with it."""

from triton_riscv_bootstrap.building import base_recipes
from triton_riscv_bootstrap.building.steps import Steps


class Torch(base_recipes.Wheels):
    def verify(self, steps: Steps) -> None:
        check = "import torch; row = torch.arange(4.0)[None]; print((row @ row.T).numpy())"
        interpreter = self.workspace.host.interpreter
        steps.expect("[[14.]]", interpreter, "-P", "-c", check, env=steps.python_environment())


class Prebuilt(Torch):
    pass


class System(Torch, base_recipes.SystemPackage):
    pass
