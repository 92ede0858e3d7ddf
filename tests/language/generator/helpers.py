"""What the generated kernels and their NumPy twins call."""

import numpy as np
import triton


def cast(x, dtype):
    """Converts as Triton does. A bfloat16 is held as a float32."""
    x = np.asarray(x)
    if dtype != "bfloat16":
        return x.astype(bool if dtype == "int1" else dtype)
    bits = x.astype(np.float32).view(np.uint32)
    rounded = np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(x), np.float32("nan"), rounded)


class Memory(dict):
    """One array for each element type."""

    def load(self, dtype, address, mask=None, other=None):
        loaded = self[dtype][address]
        return loaded if mask is None else np.where(mask, loaded, cast(other, dtype))

    def store(self, dtype, address, value, mask):
        address, value, mask = np.broadcast_arrays(address, value, mask is None or mask)
        self[dtype][address[mask]] = value[mask]

    def update(self, function, dtype, address, value, mask):
        address, value, mask = np.broadcast_arrays(address, value, mask is None or mask)
        function.at(self[dtype], address[mask], value[mask])


def truncated_quotient(x, y):
    return (x - np.fmod(x, y)) // y


@triton.jit
def compound(x, y):
    """Associative and commutative, but no single instruction: (1 + x)(1 + y) - 1."""
    return x + y + x * y


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    """Associative but not commutative."""
    return scale * next_scale, shift * next_scale + next_shift


def recurrence(scales, shifts, axis, reverse):
    """The shifts of a scan with `compose`."""
    scales, shifts = np.moveaxis(scales, axis, 0), np.moveaxis(shifts, axis, 0).copy()
    order = range(len(shifts))[:: -1 if reverse else 1]
    for i in order[1:]:
        shifts[i] += shifts[i - order.step] * scales[i]
    return np.moveaxis(shifts, 0, axis)


@triton.jit
def clipped_difference(x, y):
    if x < y:
        return y
    return x - y
