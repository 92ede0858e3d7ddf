"""A rotary embedding's results for each position, so that no layer computes cosines.

With LongRoPE they depend on the whole text's length too. The table then has the rows for short
texts, and after them those for long ones.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .limits import ContextLimitError, longest_that_holds

Rotate = Callable[[Tensor], Tensor]
"""From positions to their rows of the table."""


class RotaryTable(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, rotary: nn.Module, context: int, text_length: Callable[[], Tensor]) -> None:
        super().__init__()
        self._rotary = [rotary]  # in a list, it is no submodule
        self._context, self._text_length = context, text_length
        self._is_complex = False
        self.longest_short_texts: dict[str, int] = {}
        """For each table that has rows for long texts."""

    def __getattr__(self, name: str) -> Any:
        """Some models read their embedding's settings."""
        try:
            return super().__getattr__(name)
        except AttributeError:
            return getattr(self._rotary[0], name)

    def forward(
        self, x: Tensor, position_ids: Tensor, layer_type: str | None = None
    ) -> Tensor | tuple[Tensor, ...]:
        name = f"table_{layer_type}" if layer_type else "table"
        if not hasattr(self, name):
            self._add_table(name, lambda positions: self._rows(x, positions, layer_type))
        if short := self.longest_short_texts.get(name):
            position_ids = position_ids + short * (self._text_length() > short)
        rows = getattr(self, name)[position_ids]
        return torch.view_as_complex(rows) if self._is_complex else tuple(rows.unbind(2))

    def _rows(self, x: Tensor, positions: Tensor, layer_type: str | None) -> Tensor:
        """The embedding gives cosines and sines, or both as complex numbers."""
        results = self._rotary[0](x, positions[None], *([layer_type] if layer_type else []))
        self._is_complex = torch.is_tensor(results)
        return (torch.view_as_real(results) if self._is_complex else torch.stack(results, 2))[0]

    def _add_table(self, name: str, rotate: Rotate) -> None:
        table = rotate(torch.arange(self._context))
        if short := _longest_short_text(rotate, self._context):
            table = torch.cat([rotate(torch.arange(short)), table])
            self.longest_short_texts[name] = short
        self.register_buffer(name, table)


def _longest_short_text(rotate: Rotate, context: int) -> int | None:
    """None if a position is rotated alike in texts of every length."""

    def are_alike(length: int, other: int) -> bool:
        first, second = (rotate(torch.tensor([1, n - 1]))[0] for n in (length, other))
        return bool(torch.equal(first, second))

    if are_alike(2, context):
        return None
    short = longest_that_holds(lambda length: are_alike(2, length), 2, context)
    if not are_alike(short + 1, context):
        raise ContextLimitError(short, "its rotary embedding changes with every further token")
    return short
