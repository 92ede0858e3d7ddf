"""Where recipes of release 0.1 import `model.wheels` from."""

from triton_riscv_bootstrap.building.component import SITE as SITE
from triton_riscv_bootstrap.building.steps import spread_data as spread_data
from triton_riscv_bootstrap.model.wheels import *  # noqa: F403
