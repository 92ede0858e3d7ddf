import numpy as np

from kernels import add
from triton_riscv import compile_and_run_kernel

x = np.arange(1000, dtype=np.float16)
run = compile_and_run_kernel(
    add,
    {"x": x, "y": x, "out": np.zeros_like(x), "n": 1000},
    (4,),
    "add.elf",
    constexprs={"BLOCK": 256},
    expected={"out": 2 * x},
    rtol=1e-3,
)
print(run.outputs["out"][:4])
