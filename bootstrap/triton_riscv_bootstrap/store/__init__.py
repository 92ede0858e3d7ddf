"""The store: downloads by digest and results by key, shared by every checkout."""

from triton_riscv_bootstrap.store.folders import Store
from triton_riscv_bootstrap.store.integrity import (
    RECORDS,
    contents,
    damaged_files,
    download_is_intact,
    publish,
    read_record,
    seal_download,
    staging,
)

__all__ = [
    "RECORDS",
    "Store",
    "contents",
    "damaged_files",
    "download_is_intact",
    "publish",
    "read_record",
    "seal_download",
    "staging",
]
