"""The geometry of a convolution. Images are [batch, height, width, channels]."""

from typing import NamedTuple

from ..operands import Extent

Pair = int | tuple[int, int] | list[int]


class Window(NamedTuple):
    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]

    @classmethod
    def of(cls, size: Pair, stride: Pair, padding: Pair, dilation: Pair) -> "Window":
        pairs = []
        for name, given in zip(cls._fields, (size, stride, padding, dilation), strict=True):
            pair = (given, given) if isinstance(given, int) else tuple(map(int, given))
            least = 0 if name == "padding" else 1
            if len(pair) != 2 or min(pair) < least:
                raise ValueError(
                    f"a window's {name} is one or two numbers of at least {least}, not {given}"
                )
            pairs.append(pair)
        return cls(*pairs)

    @property
    def taps(self) -> int:
        return self.size[0] * self.size[1]

    def positions(self, *image: Extent) -> tuple[Extent, ...]:
        """How often the window fits down and across an image."""
        counts = tuple(
            (extent + 2 * padding - dilation * (size - 1) - 1) // stride + 1
            for extent, size, stride, padding, dilation in zip(image, *self, strict=True)
        )
        if any(isinstance(count, int) and count < 1 for count in counts):
            raise ValueError(f"a window of {self.size} does not fit in an image of {image}")
        return counts

    def constants(self) -> dict[str, int]:
        return {
            f"{name}_{axis}": value
            for name, pair in zip(("TAPS", "STRIDE", "PAD", "DILATION"), self, strict=True)
            for axis, value in zip("HW", pair, strict=True)
        }


def share(name: str, channels: Extent, groups: int) -> int:
    """The channels of each group."""
    if groups < 1 or channels % groups:
        raise ValueError(f"{channels} {name} channels cannot be split into {groups} groups")
    return int(channels) // groups
