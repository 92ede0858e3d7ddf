import numpy as np

from triton_riscv import compile_ttir, from_numpy

with open("double.ttir") as file:
    double = compile_ttir(file.read())
x = np.ones(4, np.float32)
double[(1,)](from_numpy(x), 3)
print(x)
