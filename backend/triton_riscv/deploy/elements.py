"""Triton's element types, as NumPy holds them and as C declares them."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Fraction bits, exponent bias, and the codes that are not finite.
_FP8: dict[str, tuple[int, int, dict[int, float]]] = {
    "fp8e4nv": (3, 7, {0x7F: np.nan, 0xFF: np.nan}),
    "fp8e4b8": (3, 8, {0x80: np.nan}),
    "fp8e4b15": (3, 15, {}),
    "fp8e5b16": (2, 16, {0x80: np.nan}),
    "fp8e5": (
        2,
        15,
        {0x7C: np.inf, 0xFC: -np.inf} | dict.fromkeys((0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), np.nan),
    ),
}


@dataclass(frozen=True)
class Element:
    name: str
    """As a signature spells it."""
    dtype: str
    """The name in torch, and in NumPy or ml_dtypes."""
    storage: str
    """The NumPy type that holds it. Floats that NumPy lacks are held as their bits."""
    c_type: str | None = None

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype

    @property
    def is_held_as_bits(self) -> bool:
        return self.dtype != self.storage

    @property
    def is_fp8(self) -> bool:
        return self.name in _FP8

    @functools.cached_property
    def fp8_values(self) -> Array:
        fraction_bits, bias, special = _FP8[self.name]
        exponent, fraction = np.divmod(np.arange(128), 1 << fraction_bits)
        significand = (exponent > 0) + fraction / (1 << fraction_bits)
        sizes = np.ldexp(significand, np.maximum(exponent, 1) - bias)
        values = np.concatenate([sizes, -sizes]).astype(np.float32)
        values[list(special)] = list(special.values())
        return values

    def decode(self, stored: Array) -> Array:
        if self.is_fp8:
            return np.asarray(self.fp8_values[stored])
        if self.name == "bf16":
            return np.asarray(stored.astype(np.uint32) << 16).view(np.float32)
        return stored

    def encode(self, values: Array) -> Array:
        """Floats round to nearest even. Raises ValueError for a value that has no counterpart."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.is_fp8:
                return self._to_fp8(values.astype(np.float32))
            if self.name == "bf16":
                bits = values.astype(np.float32).view(np.uint32)
                rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
                return np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)
            stored = values.astype(self.storage, copy=False)
        if not self.is_float and stored is not values:
            self._refuse(values, stored != values)
        return stored

    def _to_fp8(self, values: Array) -> Array:
        """Saturates, as Triton's conversions do."""
        table = self.fp8_values
        finite = table[:128][np.isfinite(table[:128])]
        halfway, sizes = (finite[1:] + finite[:-1]) / 2, np.abs(values)
        below, above = np.searchsorted(halfway, sizes), np.searchsorted(halfway, sizes, "right")
        codes = np.where(below % 2, above, below)
        has_negative_zero = table[0x80] == 0
        codes = codes | (np.signbit(values) & ((codes > 0) | has_negative_zero)) << 7
        for infinity in np.flatnonzero(np.isinf(table)):
            codes = np.where(values == table[infinity], infinity, codes)
        if not np.isnan(table).any():
            self._refuse(values, np.isnan(values))
        return np.where(np.isnan(values), np.isnan(table).argmax(), codes).astype(np.uint8)

    def _refuse(self, values: Array, wrong: Array) -> None:
        if wrong.any():
            raise ValueError(f"{values.flat[wrong.argmax()]} is not a value of type {self.name}")


ELEMENTS = {
    element.name: element
    for element in (
        Element("i1", "bool", "bool", "bool"),
        *(Element(f"i{n}", f"int{n}", f"int{n}", f"int{n}_t") for n in (8, 16, 32, 64)),
        *(Element(f"u{n}", f"uint{n}", f"uint{n}", f"uint{n}_t") for n in (8, 16, 32, 64)),
        Element("fp16", "float16", "float16"),
        Element("bf16", "bfloat16", "uint16"),
        Element("fp32", "float32", "float32", "float"),
        Element("fp64", "float64", "float64", "double"),
        Element("fp8e4nv", "float8_e4m3fn", "uint8"),
        Element("fp8e4b8", "float8_e4m3fnuz", "uint8"),
        Element("fp8e4b15", "float8e4b15", "uint8"),
        Element("fp8e5", "float8_e5m2", "uint8"),
        Element("fp8e5b16", "float8_e5m2fnuz", "uint8"),
    )
}
_SPELLINGS = {
    **ELEMENTS,
    **{element.dtype: element for element in ELEMENTS.values()},
    **{f"f{n}": ELEMENTS[f"fp{n}"] for n in (16, 32, 64)},
    **dict.fromkeys(("u1", "int1"), ELEMENTS["i1"]),
}


def element_named(name: object) -> Element | None:
    """Takes a spelling or a dtype of Triton, NumPy or torch."""
    return _SPELLINGS.get(str(getattr(name, "name", name)).removeprefix("torch."))
