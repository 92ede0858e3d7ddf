"""The matrices of Winograd's convolution, by Toom and Cook's interpolation."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from .operands import Array

# By the outputs of a tile along one axis. The usual 1 and 2 would lose more digits.
_POINTS = {2: (0, 1, -1), 4: (0, 0.625, -0.625, 1.5, -1.5)}


class Transform(NamedTuple):
    """Along one axis, a tile is `outputs @ ((weights @ taps) * (inputs @ pixels))`."""

    inputs: Array
    weights: Array
    outputs: Array


@functools.cache
def transform(tile: int) -> Transform:
    """The last point is infinity, at which a polynomial's value is its leading coefficient."""
    if tile not in _POINTS:
        raise ValueError(f"a tile's side is 2 or 4, not {tile}")
    points = np.array(_POINTS[tile], float)
    others = [np.delete(points, at) for at in range(len(points))]
    inputs = [[*polynomial.polyfromroots(roots), 0] for roots in others]
    divisors = [np.prod(point - roots) for point, roots in zip(points, others, strict=True)]

    def values(count: int) -> Array:
        return np.vstack([polynomial.polyvander(points, count - 1), np.eye(count)[-1]])

    return Transform(
        np.array([*inputs, polynomial.polyfromroots(points)]),
        values(3) / np.array([*divisors, 1])[:, None],
        values(tile).T,
    )
