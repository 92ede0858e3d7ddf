"""The longest context for which an export gives a model's own results."""

from bisect import bisect_left
from collections.abc import Callable

from ....errors import InputError


class ContextLimitError(InputError):
    """An export with a shorter context would be right."""

    def __init__(self, limit: int, reason: str) -> None:
        super().__init__(f"a --context above {limit} is refused, as {reason}")
        self.limit, self.reason = limit, reason


def longest_that_holds(holds: Callable[[int], bool], good: int, bad: int) -> int:
    """It holds for the length `good`, and from some length on, `bad` at the latest, no longer."""
    return good + bisect_left(range(good + 1, bad), True, key=lambda length: not holds(length))
