"""The version of torch whose private interfaces we use."""

import torch

from ...errors import SettingError

_TESTED = "2.13"


def check_version() -> None:
    if torch.__version__.split(".")[:2] != _TESTED.split("."):
        raise SettingError(
            f"triton_riscv compiles models with torch {_TESTED} only, whose private interfaces it "
            f"was tested with, but this is torch {torch.__version__}; run `triton-riscv bootstrap`"
        )
