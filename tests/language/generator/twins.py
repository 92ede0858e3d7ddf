"""What the NumPy twin of a generated kernel calls."""

import numpy as np

from language.generator.elements import cast


class Memory(dict):
    """Flat arrays by name. A pointer is an index into one of them."""

    def load(self, tensor, address, mask=None, other=None):
        array = self[tensor]
        if mask is None:
            return array[_checked(address)]
        return np.where(mask, array[_checked(np.where(mask, address, 0))], cast(other, array.dtype))

    def store(self, tensor, address, value, mask=None):
        address, value, mask = np.broadcast_arrays(address, value, mask is None or mask)
        self[tensor][_checked(address[mask])] = value[mask]

    def update(self, function, tensor, address, value, mask=None):
        address, value, mask = np.broadcast_arrays(address, value, mask is None or mask)
        function.at(self[tensor], _checked(address[mask]), value[mask])

    def part(self, tensor, program, shape):
        """One program's part of an output."""
        return self[tensor].reshape(-1, *shape)[program, ...]


def _checked(address):
    if np.any(address < 0):  # NumPy would count from the end
        raise IndexError("the generator made an address below its tensor")
    return address


class Leeway:
    """The operations whose result the language leaves partly open."""

    def __init__(self, actual):
        self.actual = actual  # the Memory that the kernel left
        self.zero_signs = False  # whether an extreme was one of two zeros, so that either is right

    def extreme(self, function, x, y):
        self.zero_signs |= bool(np.any((x == 0) & (y == 0) & (np.signbit(x) != np.signbit(y))))
        return function(x, y)

    def extreme_along(self, function, x, axis, keep):
        best = function.reduce(x, axis, keepdims=True)
        self.extreme(function, best, x)
        return best if keep else best.squeeze(axis)

    def place_of_extreme(self, function, x, axis, first, answer=None):
        """A NaN is passed over. Where several places are right, the kernel's `answer` chooses."""
        ties = x == function.reduce(x, axis, keepdims=True)
        place = ties.argmax(axis, keepdims=True)
        if answer is None:
            return place
        answer = answer.reshape(place.shape).clip(0, x.shape[axis] - 1)
        only_nan = ~ties.any(axis, keepdims=True)
        is_right = only_nan if first else only_nan | np.take_along_axis(ties, answer, axis)
        return np.where(is_right, answer, place)


def total(x, axis, keep):
    """In any order, a sum is a negative zero only if every term is. NumPy starts from zero."""
    result = np.sum(x, axis, keepdims=keep)
    if x.dtype.kind != "f":
        return result
    return np.where(np.all((x == 0) & np.signbit(x), axis, keepdims=keep), -0.0, result + 0.0)


def product(x, y, start, dtype):
    """A dot, without BLAS, which may skip a zero that meets an infinity."""
    terms = cast(x, dtype)[..., None] * cast(y, dtype)[..., None, :, :]
    return terms.sum(-2) + start


def truncated_quotient(x, y):
    return (x - np.fmod(x, y)) // y


def recurrence(scales, shifts, axis, reverse):
    """The shifts of a scan with `compose`."""
    scales, shifts = np.moveaxis(scales, axis, 0), np.moveaxis(shifts, axis, 0).copy()
    order = range(len(shifts))[:: -1 if reverse else 1]
    for i in order[1:]:
        shifts[i] += shifts[i - order.step] * scales[i]
    return np.moveaxis(shifts, 0, axis)
