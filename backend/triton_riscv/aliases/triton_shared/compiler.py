from triton_riscv.compilation.options import Options as CPUOptions
from triton_riscv.compiler import RiscvBackend as CPUBackend

__all__ = ["CPUBackend", "CPUOptions"]
