"""The constant data of `generate`, as C."""

from collections.abc import Iterable

import numpy as np


class UnsupportedError(Exception):
    """A tokeniser or a chat template that `generate` cannot follow. The model still takes ids."""


class Tables:
    """Data go in as files, through the assembler: as C literals they would take long."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._symbols: dict[bytes, str] = {}

    def blob(self, data: bytes) -> str:
        symbol = self._symbols.setdefault(data, f"table{len(self._symbols)}")
        self.files[symbol] = data
        return symbol

    def span(self, values: Iterable[int] | Iterable[tuple[int, ...]]) -> str:
        """A `struct span` of numbers, or of rows of them."""
        array = np.array(list(values), "<u4")
        return f"{{{self.blob(array.tobytes())}, {array.size}}}"

    def text(self, text: str) -> str:
        return self.span(map(ord, text))

    def declarations(self) -> str:
        return "".join(
            f'__asm__(".pushsection .rodata\\n.balign 4\\n{symbol}: .incbin \\"{symbol}\\"\\n'
            f'.popsection");\nextern const uint32_t {symbol}[];\n'
            for symbol in self.files
        )
