"""The layout of a folder that holds RISC-V libraries."""

from pathlib import Path


def c_library_root(sysroot: Path) -> Path:
    """The folder whose `lib` has the loader. Debian's cross packages put it further down."""
    cross = sysroot / "usr/riscv64-linux-gnu"
    return cross if cross.is_dir() else sysroot
