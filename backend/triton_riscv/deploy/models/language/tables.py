"""The constant data of `generate`, as C."""

from collections.abc import Iterable, Mapping

import numpy as np


class UnsupportedError(Exception):
    """A tokeniser or a chat template that `generate` cannot follow. The model still takes ids."""


def c_struct(fields: Mapping[str, object]) -> str:
    listed = "".join(f"\n  .{name} = {value}," for name, value in fields.items())
    return f"{{{listed}}}"


def c_text(text: str) -> str:
    """A `struct span` of a short text. The zero is there because C has no empty arrays."""
    codes = "".join(f"{ord(character)}, " for character in text)
    return f"{{(const uint32_t[]){{{codes}0}}, {len(text)}}}"


class Tables:
    """Data go in as files, through the assembler: as C literals they would take long."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.definitions: list[str] = []
        """C that goes after the files' declarations."""
        self._symbols: dict[bytes, str] = {}

    def blob(self, data: bytes) -> str:
        symbol = self._symbols.setdefault(data, f"table{len(self._symbols)}")
        self.files[symbol] = data
        return symbol

    def span(self, values: Iterable[int] | Iterable[tuple[int, ...]]) -> str:
        """A `struct span` of numbers, or of rows of them."""
        array = np.array(list(values), "<u4")
        return f"{{{self.blob(array.tobytes())}, {array.size}}}"

    def declarations(self) -> str:
        included = "".join(
            f'__asm__(".pushsection .rodata\\n.balign 4\\n{symbol}: .incbin \\"{symbol}\\"\\n'
            f'.popsection");\nextern const uint32_t {symbol}[];\n'
            for symbol in self.files
        )
        return included + "".join(self.definitions)
