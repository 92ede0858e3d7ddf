"""The time that kernels have taken on boards, by the boards' own clocks."""

from typing import NamedTuple


class Reading(NamedTuple):
    launches: int
    seconds: float


_total = Reading(0, 0.0)


def add_launch(seconds: float) -> None:
    global _total
    _total = Reading(_total.launches + 1, _total.seconds + seconds)


def read() -> Reading:
    return _total
