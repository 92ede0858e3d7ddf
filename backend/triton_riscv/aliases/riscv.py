"""`triton.backends.riscv`, the newer name of `triton.backends.triton_shared.riscv`."""

from triton.backends.triton_shared.riscv import *  # noqa: F403
from triton.backends.triton_shared.riscv import __all__, main  # noqa: F401

if __name__ == "__main__":
    raise SystemExit(main())
