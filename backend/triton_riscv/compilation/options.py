"""The keyword options of a launch, as Triton's front end and cache see them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import SettingError

# Configurations of an autotuner that differ only in these give the same code.
GPU_TUNING = frozenset(
    {"num_warps", "num_ctas", "num_stages", "maxnreg", "num_cpu_threads", "schedule_hint"}
    | {"waves_per_eu", "matrix_instr_nonkdim", "kpack"}
)


@dataclass(frozen=True)
class Options:
    arch: str = ""
    debug: bool = False
    sanitize_overflow: bool = True
    enable_fp_fusion: bool = True
    ir_override: str | None = None

    # Triton's front end reads these.
    backend_name: str = "cpu"
    supported_fp8_dtypes: tuple[str, ...] = ("fp8e4b15", "fp8e4b8", "fp8e4nv", "fp8e5", "fp8e5b16")
    deprecated_fp8_dot_operand_dtypes: tuple[str, ...] = ()
    default_dot_input_precision: str = "ieee"
    allowed_dot_input_precisions: tuple[str, ...] = ("ieee", "tf32", "tf32x3", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0

    # These tune GPUs. They are accepted so that kernels run unchanged, and have no effect.
    num_warps: int = 4
    num_ctas: int = 1
    num_stages: int = 3
    warp_size: int = 32
    maxnreg: int | None = None
    launch_cooperative_grid: bool = False
    launch_pdl: bool = False
    clc: bool = False
    enable_reflect_ftz: bool = False
    ptx_version: int | None = None
    ptx_options: str | None = None
    waves_per_eu: int = 0
    matrix_instr_nonkdim: int = 0
    kpack: int = 1
    allow_flush_denorm: bool = False
    schedule_hint: str = "none"
    extern_libs: Any = None
    instrumentation_mode: str = ""
    fpsan_homomorphic_casts: bool = False
    num_cpu_threads: int = 0  # triton-cpu's; ours come from TRITON_RISCV_THREADS

    def __post_init__(self) -> None:
        if self.instrumentation_mode:
            raise SettingError(f"the instrumentation {self.instrumentation_mode!r} needs a GPU")
        object.__setattr__(self, "extern_libs", tuple(dict(self.extern_libs or ()).items()))

    def hash(self) -> str:
        digest = hashlib.sha256(repr(self).encode())
        if self.ir_override:
            digest.update(Path(self.ir_override).read_bytes())
        return digest.hexdigest()
