"""Tensors of quarters, whose sums are exact, with now and then an extreme value among them."""

import math
import random

import torch


def _extremes(dtype):
    if not dtype.is_floating_point:
        return [torch.iinfo(dtype).min, torch.iinfo(dtype).max]
    limits = torch.finfo(dtype)
    return [math.nan, math.inf, -math.inf, -0.0, limits.max / 3, -limits.max / 7, limits.tiny / 4]


def sample(seed, shape, dtype, *, extreme=False, layout="dense"):
    chance, count = random.Random(seed), math.prod(shape)
    step = 0.25 if dtype.is_floating_point else 1
    values = [chance.randint(-8, 8) * step for _ in range(count)]
    for _ in range(2 if extreme and count else 0):
        values[chance.randrange(count)] = chance.choice(_extremes(dtype))
    tensor = torch.tensor(values, dtype=dtype).view(shape)
    if layout == "transposed" and tensor.dim() == 2:
        return tensor.T.contiguous().T
    if layout == "gaps":
        return torch.stack([torch.zeros_like(tensor), tensor], -1)[..., 1]
    return tensor
