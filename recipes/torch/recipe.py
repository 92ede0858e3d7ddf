"""The CPU build of PyTorch. Kernels take its tensors; nothing here computes with it."""

from triton_riscv_bootstrap import generic
from triton_riscv_bootstrap.steps import Steps


class Torch(generic.Wheels):
    def verify(self, steps: Steps) -> None:
        check = "import torch; row = torch.arange(4.0)[None]; print((row @ row.T).numpy())"
        interpreter = self.workspace.host.interpreter
        steps.expect("[[14.]]", interpreter, "-P", "-c", check, env=steps.python_environment())


class Prebuilt(Torch):
    pass


class System(Torch, generic.SystemPackage):
    pass
