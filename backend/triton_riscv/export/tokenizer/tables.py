"""Constant data for a language model's library, as C."""

from collections.abc import Iterable

import numpy as np

from ..codegen.literals import c_struct


class UnsupportedError(Exception):
    """A tokeniser or a chat template that an export cannot follow."""


def c_text(text: str) -> str:
    """A `struct span` of a short text. The zero is there because C has no empty arrays."""
    codes = "".join(f"{ord(character)}, " for character in text)
    return c_struct(at=f"(const uint32_t[]){{{codes}0}}", count=len(text))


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
        return c_struct(at=self.blob(array.tobytes()), count=array.size)

    def declarations(self) -> str:
        included = "".join(
            f'__asm__(".pushsection .rodata\\n.balign 8\\n{symbol}: .incbin \\"{symbol}\\"\\n'
            f'.popsection");\nextern const uint32_t {symbol}[];\n'
            for symbol in self.files
        )
        return included + "".join(self.definitions)
