"""The range of memory that a strided array covers."""

from collections.abc import Sequence
from typing import Any


def span(value: Any) -> tuple[int, int]:
    """The address and length of the memory behind a tensor, as far as it will say."""
    if not all(hasattr(value, name) for name in ("data_ptr", "shape", "stride", "element_size")):
        return 0, 0
    size = value.element_size()
    return strided_span(value.data_ptr(), value.shape, [s * size for s in value.stride()], size)


def strided_span(
    address: int, shape: Sequence[int], byte_strides: Sequence[int], element_bytes: int
) -> tuple[int, int]:
    if 0 in shape:
        return 0, 0
    reach = [(size - 1) * step for size, step in zip(shape, byte_strides, strict=True)]
    return address + sum(r for r in reach if r < 0), sum(map(abs, reach)) + element_bytes
