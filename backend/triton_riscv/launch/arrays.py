"""NumPy arrays as kernel arguments, for hosts without torch."""

from typing import Any


class Array:
    """Shares an array's memory, and offers what Triton asks of a tensor. Made by `from_numpy`."""

    is_cpu = True
    device = "cpu"

    def __init__(self, array: Any, dtype: Any) -> None:
        self.data = array
        self.dtype = dtype
        self.shape: tuple[int, ...] = array.shape
        self._address: int = array.ctypes.data

    def __repr__(self) -> str:
        return f"Array({self.data!r})"

    def numpy(self) -> Any:
        return self.data

    def data_ptr(self) -> int:
        return self._address

    def element_size(self) -> int:
        return int(self.data.itemsize)

    def numel(self) -> int:
        return int(self.data.size)

    def stride(self, axis: int | None = None) -> Any:
        """In elements, where NumPy's are in bytes."""
        strides = tuple(step // self.data.itemsize for step in self.data.strides)
        return strides if axis is None else strides[axis]

    # The autotuner's `restore_value` and `reset_to_zero` use these three.
    def clone(self) -> "Array":
        return Array(self.data.copy(), self.dtype)

    def copy_(self, other: "Array") -> "Array":
        self.data[...] = other.data
        return self

    def zero_(self) -> "Array":
        self.data[...] = 0
        return self


def from_numpy(array: Any, dtype: Any = None) -> Array:
    """Wraps a NumPy array as a kernel argument, without a copy.

    `dtype`, such as `tl.bfloat16`, reinterprets the elements as a type that NumPy lacks.
    """
    if not hasattr(array, "ctypes"):
        raise TypeError(f"from_numpy takes a NumPy array, not {type(array).__name__}")
    element = array.dtype
    narrow_float = "float" in element.name and element.itemsize <= 2  # those of ml_dtypes too
    if not (narrow_float or (element.kind in "biuf" and element.itemsize <= 8)):
        raise TypeError(f"kernels have no type for elements of {element}")
    if not element.isnative:
        raise ValueError(f"the array's byte order ({element.str}) is not this machine's")
    if not array.flags.aligned:
        raise ValueError(f"the array's elements are not aligned to {element.itemsize} bytes")
    if dtype is not None and max(dtype.primitive_bitwidth, 8) != 8 * element.itemsize:
        raise TypeError(f"elements of {element} cannot be read as {dtype}: the sizes differ")
    return Array(array, element if dtype is None else dtype)
