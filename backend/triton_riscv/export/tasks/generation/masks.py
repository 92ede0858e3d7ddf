"""Reads from the masks that a model makes which keys each of its layers sees, in a whole context.

A few tokens cannot show a window or a chunk, but the function that makes their mask can.
"""

from typing import Any

import torch
from torch import Tensor
from transformers.masking_utils import sdpa_mask

from .limits import ContextLimitError

_SAMPLED_ROWS = 16


class UnsupportedMaskError(Exception):
    """It says what the attention has."""


class MaskSurvey:
    def __init__(self, context: int) -> None:
        self._context = context
        self._made: list[tuple[Tensor, dict[str, Any]]] = []

    def make_mask(self, **options: Any) -> Tensor:
        """For transformers' `AttentionMaskInterface`."""
        options |= {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
        mask = sdpa_mask(**options)
        self._made.append((mask, options))
        return mask

    def window(self, mask: Tensor) -> int:
        """How many keys a token sees, its own included. 0 means all before it."""
        if mask is None:
            return 0
        options = next((options for made, options in self._made if made is mask), None)
        if options is None:
            raise UnsupportedMaskError("a mask of its own")
        context, keys = self._context, torch.arange(self._context)

        def seen(first_row: int, rows: int, columns: int) -> Tensor:
            block = {"q_offset": first_row, "q_length": rows, "kv_offset": 0, "kv_length": columns}
            return sdpa_mask(**options | block | {"attention_mask": None})[0, 0]

        reach = int(seen(0, context, 1).sum())  # so many tokens see the first
        rows = {*range(0, context, max(context // _SAMPLED_ROWS, 1)), reach - 1, reach, context - 1}
        for row in sorted(rows.intersection(range(context))):
            if torch.equal(seen(row, 1, context)[0], (keys <= row) & (keys > row - reach)):
                continue
            if row < reach:
                raise UnsupportedMaskError("a mask that is not causal")
            raise ContextLimitError(reach, "its attention is cut into chunks of that length")
        return reach if reach < context else 0
