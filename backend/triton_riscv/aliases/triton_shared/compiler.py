from triton_riscv.compiler import RiscvBackend as CPUBackend
from triton_riscv.options import Options as CPUOptions

__all__ = ["CPUBackend", "CPUOptions"]
