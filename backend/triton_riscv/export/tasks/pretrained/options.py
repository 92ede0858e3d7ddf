"""The options of `triton-riscv export`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """None is the default."""

    weights: str | None = None
    context: int | None = None
    kv_cache: str | None = None
    calibrates: bool = True
    calibration_text: str | None = None
    calibration_images: Path | None = None
