"""Matrix products."""

from collections.abc import Sequence
from enum import Enum

from ..mlir.attributes import boolean, int32_array, word
from ..mlir.nodes import Value
from .cursor import Cursor

Shape = Sequence[int]


def deduce_scale_factor(
    left: Shape,
    left_scales: Shape | None,
    left_format: Enum,
    left_packs_k: bool,
    right: Shape,
    right_scales: Shape | None,
    right_format: Enum,
    right_packs_k: bool,
) -> int:
    """How many elements along k share one scale of a `tl.dot_scaled`."""
    sides = (
        (left[-1], left_scales, left_format, left_packs_k),
        (right[-2], right_scales, right_format, right_packs_k),
    )
    factors = [
        int(k) * (2 if packs_k and format.name == "E2M1" else 1) // int(scales[-1])
        for k, scales, format, packs_k in sides
        if scales is not None
    ]
    for factor in factors:
        if factor not in (16, 32):
            raise RuntimeError(f"scale factor must be 16 or 32. Got {factor}")
    if len(set(factors)) > 1:
        raise RuntimeError(
            f"Operands must have the same scale factor; (lhs: {factors[0]} vs rhs: {factors[1]})"
        )
    return factors[0] if factors else 32


class Dots(Cursor):
    def create_dot(
        self, left: Value, right: Value, start: Value, precision: Enum, most_imprecise: int
    ) -> Value:
        operands = (left, right, start)
        return self.compute("tt.dot", operands, start.type, inputPrecision=word(precision))

    def create_dot_scaled(
        self,
        left: Value,
        left_scales: Value | None,
        left_format: Enum,
        right: Value,
        right_scales: Value | None,
        right_format: Enum,
        fast_math: bool,
        left_packs_k: bool,
        right_packs_k: bool,
        start: Value,
    ) -> Value:
        operands = (left, right, start, left_scales, right_scales)
        return self.compute(
            "tt.dot_scaled",
            [operand for operand in operands if operand],
            start.type,
            operandSegmentSizes=int32_array(map(bool, operands)),
            lhs_format=word(left_format),
            rhs_format=word(right_format),
            lhs_k_pack=boolean(left_packs_k),
            rhs_k_pack=boolean(right_packs_k),
        )
