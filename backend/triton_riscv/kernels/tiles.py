"""Block sizes. The rows of a product follow the core; the rest suit vectors of 256 bits."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..compilation.target import Target
from ..launch.target_choice import launch_target
from ..settings import current_settings
from ..system.core import find_core
from .operands import Extent

PANEL = 64
"""Columns of a result that one program computes, and of a panel of packed weights."""
GROUP = 32
"""Weights of a column that share a scale."""
LONG_SPAN = 4
"""Groups that share a scale, in a matrix that has fewer scales than groups."""
ROWS = 64
FEW_ROWS = 4
DEPTH = 64
_LONG_DEPTH = 1024
UNROLLED_TAPS = 9
"""As many weights of a depthwise convolution stay in registers."""
_PROGRAMS_FOR_A_CORE = 4  # with fewer, some cores would long be idle at the end
_LARGER_BLOCKS, _LONGEST_SIDE = ((128, 64), (128, 128), (256, 128)), 256
_PACKED_DEPTH = 256  # as the compiler packs for a matrix unit
_target: ContextVar[Target | None] = ContextVar("target", default=None)
_rows_are_apart: ContextVar[bool] = ContextVar("rows_are_apart", default=False)
rows_are_apart = _rows_are_apart.get


@contextmanager
def chosen_for(target: Target) -> Iterator[None]:
    """Meanwhile, blocks suit that CPU, and not the one that launches go to."""
    token = _target.set(target)
    try:
        yield
    finally:
        _target.reset(token)


@contextmanager
def rows_apart() -> Iterator[None]:
    """Meanwhile, rows of an unknown number are few, and each has programs of its own.

    So a row's results are the same bits however many others there are.
    """
    token = _rows_are_apart.set(True)
    try:
        yield
    finally:
        _rows_are_apart.reset(token)


def covering(size: int, most: int) -> int:
    """The least power of two that covers `size`, but no more than `most`."""
    return min(1 << max(size - 1, 0).bit_length(), most)


def row_block(rows: Extent) -> int:
    """Four classes, so that a model whose rows vary compiles few kernels."""
    if not isinstance(rows, int):
        return 1 if rows_are_apart() else ROWS
    return next((n for n in (1, FEW_ROWS, 16) if rows <= n), ROWS)


def product_rows(rows: Extent, panels: Extent) -> int:
    """Each block fetches a whole panel, so it is as tall as a core's share of the L2 allows."""
    if not (isinstance(rows, int) and isinstance(panels, int)) or rows < 2 * ROWS:
        return row_block(rows)
    target = _chosen_target()
    if not target.is_riscv:
        return ROWS
    core, block = find_core(target.mcpu), ROWS
    in_cache = core["memory.l2_bytes"] / core["memory.cores_per_l2"] / (4 * (PANEL + DEPTH))
    shared_well = rows * panels / (_PROGRAMS_FOR_A_CORE * core["cores"])
    while 2 * block <= min(rows, in_cache, shared_well):
        block *= 2
    return block


def heads_take_turns(row_blocks: Extent, keys: Extent, features: int, heads: Extent) -> bool:
    """Whether attention gives each head a launch of its own.

    Every block of rows reads its head's keys and values. If the L2 cannot keep those, cores on
    different heads each fetch their own, and cores on one head share the fetches.
    """
    target = _chosen_target()
    if not (target.is_riscv and all(isinstance(n, int) for n in (row_blocks, keys, heads))):
        return False
    core = find_core(target.mcpu)
    in_cache = core["memory.l2_bytes"] / core["memory.cores_per_l2"] / 4
    return bool(row_blocks >= 2 * core["cores"] and keys * features > in_cache)


def integer_blocks(
    rows: Extent, columns: Extent, depth: Extent, *, left_bytes: int = 1
) -> tuple[int, int, int]:
    """The rows, the columns and the step of a product of integers.

    Each program packs both its factors, which large blocks repay. But the cores that share an L2
    run twice as slowly once their sums and packed factors take more than half of it.
    """
    step = 2 * DEPTH
    if isinstance(depth, int):
        step = DEPTH if depth % step == DEPTH else covering(depth, step)
    height, width = (n if isinstance(n, int) else _LONGEST_SIDE for n in (rows, columns))
    m, n = ROWS, PANEL
    if may_have_matrix_unit():
        core = find_core(_chosen_target().mcpu)
        room = core["memory.l2_bytes"] / core["memory.cores_per_l2"] / 2
        for taller, wider in _LARGER_BLOCKS:
            fits = 4 * taller * wider + _PACKED_DEPTH * (taller * left_bytes + wider) <= room
            if fits and height * width >= taller * wider * 2 * core["cores"]:
                m, n = taller, wider
    return covering(height, m), covering(width, n), step


def may_have_matrix_unit() -> bool:
    """Only the core that runs the code can tell."""
    return _chosen_target().is_riscv


def _chosen_target() -> Target:
    return _target.get() or launch_target(current_settings())


def depth_block(depth: Extent, rows: int = ROWS) -> tuple[int, bool]:
    """Returns the step along a sum of `depth` products, and whether the last step is whole."""
    if rows == 1:  # nothing is copied, so no block need fit in the cache
        return _LONG_DEPTH, False
    if not isinstance(depth, int):
        return DEPTH, False
    for block in DEPTH, DEPTH // 2, DEPTH // 4:
        if depth % block == 0:
            return block, True
    return DEPTH // 2, False


_ELEMENTS = 4096  # of one program of Inductor's
_FEW_ELEMENTS = 512  # for a few rows, which would leave most of a larger block empty
_WHOLE_ROW, _SHORT_COLUMN = 8192, 64


def inductor_blocks(
    extents: dict[str, int | None], along_rows: bool, whole: bool | None
) -> tuple[dict[str, int], bool]:
    """Returns the blocks of one of Inductor's kernels, and whether one holds a whole reduction.

    The axes are X, Y, Z and the reduced R0_; an extent is `None` if it is symbolic. `along_rows`
    says that the reduced elements are neighbours, and `whole` that Inductor has no choice.
    """

    def block(axis: str, most: int) -> int:
        return covering(extents[axis] or most, most)

    elements = _FEW_ELEMENTS if rows_are_apart() else _ELEMENTS
    if "R0_" not in extents:
        most = {1: elements, 2: 64, 3: 16}[len(extents)]
        return {axis: block(axis, most) for axis in extents}, False
    reduced = extents["R0_"]
    if whole is None:
        whole = reduced is not None and reduced <= (_WHOLE_ROW if along_rows else _SHORT_COLUMN)
    step = block("R0_", _WHOLE_ROW if whole else 1024 if along_rows or extents["X"] == 1 else 16)
    sizes, room = (
        {} if whole else {"R0_": step},
        elements // step if whole or not along_rows else 1,
    )
    for axis in sorted(extents.keys() - {"R0_"}):
        sizes[axis] = block(axis, max(room, 1))
        room //= sizes[axis]
    return sizes, whole
