"""Lets a script written for a GPU run: the CPU stands in for CUDA.

`triton-riscv python` loads this package under another name, as soon as torch is imported and
perhaps before Triton is. So it imports the backend late, and by its full name.
"""

import torch

from . import answers, generators, operators, tensors


def install() -> None:
    """For the rest of the process."""
    if not hasattr(torch.cuda, "runs_on_cpu"):
        torch.cuda.runs_on_cpu = True
        answers.install()
        generators.install()
        operators.install()
        tensors.install()
