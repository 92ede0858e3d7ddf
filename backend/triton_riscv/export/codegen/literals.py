"""Values as C initialisers."""

from collections.abc import Iterable, Mapping


def c_struct(fields: Mapping[str, object] | None = None, /, **more: object) -> str:
    named = (f".{name} = {value}" for name, value in {**(fields or {}), **more}.items())
    return f"{{{', '.join(named)}}}"


def c_list(items: Iterable[object]) -> str:
    """For an array within a struct."""
    return f"{{{', '.join(map(str, items))}}}"


def c_array(kind: str, items: Iterable[object]) -> str:
    """For a pointer to an array. At file scope, the array is static."""
    listed = "".join(f"\n  {item}," for item in items)
    return f"({kind}[]){{{listed}}}" if listed else "0"
