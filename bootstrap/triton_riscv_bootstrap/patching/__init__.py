"""Ordered patch series, applied to git checkouts and to plain folders alike.

Every operation first works out, away from the tree, what each file should hold. Only then does it
replace files, each by a rename. So a series applies whole or not at all, and a file that is
hard-linked from a cache is never written through.
"""

from triton_riscv_bootstrap.patching.edits import export, undo_edits, unsaved_edits
from triton_riscv_bootstrap.patching.series import Patch, load_series, patch_files, series_digests
from triton_riscv_bootstrap.patching.states import Report, State, apply, status
from triton_riscv_bootstrap.patching.tree import Tree

__all__ = [
    "Patch",
    "Report",
    "State",
    "Tree",
    "apply",
    "export",
    "load_series",
    "patch_files",
    "series_digests",
    "status",
    "undo_edits",
    "unsaved_edits",
]
