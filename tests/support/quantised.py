"""The weights that a `Packed` stands for, by the manual's formulas."""

import numpy as np


def dequantised(packed):
    if packed.offsets is None:
        values = packed.values * packed.scales.astype(np.float64)
    else:
        pairs = packed.values.reshape(len(packed.values), -1, 16, 64)
        values = np.concatenate([pairs & 15, pairs >> 4], 2).reshape(len(pairs), -1, 64) - 8.0
        values = values * packed.scales.repeat(32, 1) + packed.offsets.repeat(32, 1)
        values *= packed.column_scales
    return np.concatenate(values, 1)[:, : packed.columns]
