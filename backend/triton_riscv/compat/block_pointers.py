"""`tl.make_block_ptr` and `tl.advance`, which Triton 3.9 removed.

A block pointer is a few scalars in the front end. Each access spells it out as pointers and a mask,
so the compiler never sees one.
"""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import triton.language as tl
from triton.language import core

_plain = core._unwrap_if_constexpr
_plain_load, _plain_store = core.load, core.store


@dataclass(frozen=True)
class BlockPointerType(core.base_type):  # type: ignore[misc]
    pointer: Any
    block_shape: tuple[int, ...]

    @property
    def element_ty(self) -> Any:
        return self.pointer.element_ty

    def mangle(self) -> str:
        return f"BP{self.pointer.mangle()}S{'_'.join(map(str, self.block_shape))}S"

    def _parts(self) -> list[Any]:
        """The base, and then the extents, the strides and the offsets."""
        rank = len(self.block_shape)
        return [self.pointer, *[tl.int64] * 3 * rank]

    def _flatten_ir_types(self, builder: Any, out: list[Any]) -> None:
        out.extend(part.to_ir(builder) for part in self._parts())

    def _unflatten_ir(self, handles: list[Any], cursor: int) -> tuple["BlockPointer", int]:
        parts = [tl.tensor(handles[cursor + i], part) for i, part in enumerate(self._parts())]
        return BlockPointer(self, parts), cursor + len(parts)


class BlockPointer(core.base_value):  # type: ignore[misc]
    def __init__(self, kind: BlockPointerType, parts: list[Any]) -> None:
        self.type, self.dtype, self._parts = kind, kind.pointer, parts
        rank = len(kind.block_shape)
        self._base = parts[0]
        self._extents, self._strides = parts[1 : 1 + rank], parts[1 + rank : -rank]
        self._offsets = parts[-rank:]

    def _flatten_ir(self, handles: list[Any]) -> None:
        handles.extend(part.handle for part in self._parts)

    def _set_name(self, builder: Any, name: str) -> None:
        """Its parts are other variables' values, and keep their names."""

    # Through `tl`, where the interpreter has put its own semantic.
    def advance(self, offsets: Any, _semantic: Any = None) -> Any:
        return tl.advance(self, offsets, _semantic=_semantic)

    def load(self, *args: Any, _semantic: Any = None, **options: Any) -> Any:
        return tl.load(self, *args, **options, _semantic=_semantic)

    def store(self, *args: Any, _semantic: Any = None, **options: Any) -> Any:
        return tl.store(self, *args, **options, _semantic=_semantic)

    def _moved(self, steps: Any, ops: Any) -> "BlockPointer":
        steps = _integers("offsets", steps, len(self._offsets))
        offsets = [
            offset
            if isinstance(step, int) and not step
            else ops.add(offset, _wide(step, ops), False)
            for offset, step in zip(self._offsets, steps, strict=True)
        ]
        return BlockPointer(self.type, [self._base, *self._extents, *self._strides, *offsets])

    def _spell_out(self, boundary_check: Any, ops: Any) -> tuple[Any, Any]:
        """The block's pointers, and the mask of those inside the checked axes."""
        shape = self.type.block_shape
        checked = list(_listed(boundary_check))
        if not all(isinstance(axis, int) and 0 <= axis < len(shape) for axis in checked):
            raise ValueError(f"boundary_check is {checked}, but the block has {len(shape)} axes")
        pointers, mask = self._base, None
        for axis, length in enumerate(shape):
            index = ops.add(self._offsets[axis], _wide(ops.arange(0, length), ops), False)
            for other in range(len(shape)):
                index = index if other == axis else ops.expand_dims(index, other)
            pointers = ops.add(pointers, ops.mul(index, self._strides[axis], False), False)
            if axis in checked:
                inside = ops.and_(
                    ops.greater_equal(index, _wide(0, ops)),
                    ops.less_than(index, self._extents[axis]),
                )
                mask = inside if mask is None else ops.and_(mask, inside)
        return pointers, mask


def _listed(values: Any) -> Iterator[Any]:
    """One value counts as a list of one."""
    values = _plain(values)
    if isinstance(values, tuple | list | core.tuple):
        yield from map(_plain, values)
    elif values is not None:
        yield values


def _integers(what: str, values: Any, rank: int) -> list[Any]:
    listed = list(_listed(values))
    if len(listed) != rank:
        raise ValueError(f"{what} has {len(listed)} entries, but the block has {rank} axes")
    for value in listed:
        kind = value.type if isinstance(value, tl.tensor) else type(value).__name__
        if not (isinstance(value, int) or (isinstance(kind, tl.dtype) and _is_integer(kind))):
            raise TypeError(f"each entry of {what} must be one integer, not a {kind}")
    return listed


def _is_integer(kind: Any) -> bool:
    return bool(not kind.is_block() and kind.is_int())


def _wide(value: Any, ops: Any) -> Any:
    return ops.cast(ops.to_tensor(value), tl.int64)


@core.builtin  # type: ignore[untyped-decorator]
def make_block_ptr(
    base: Any,
    shape: Any,
    strides: Any,
    offsets: Any,
    block_shape: Any,
    order: Any,
    _semantic: Any = None,
) -> BlockPointer:
    """A window of `block_shape` at `offsets`, in the tensor of `shape` and `strides` at `base`."""
    if not isinstance(base, tl.tensor) or not base.type.is_ptr():
        raise TypeError("the base of a block pointer must be one pointer")
    lengths = tuple(_listed(block_shape))
    if not lengths or not all(isinstance(length, int) for length in lengths):
        raise TypeError("block_shape must be one or more constant integers")
    core.validate_block_shape(list(lengths))
    if sorted(_listed(order)) != list(range(len(lengths))):
        raise ValueError(f"order must list each of the block's {len(lengths)} axes once")
    parts = [base]
    for what, values in ("shape", shape), ("strides", strides), ("offsets", offsets):
        parts += [_wide(value, _semantic) for value in _integers(what, values, len(lengths))]
    return BlockPointer(BlockPointerType(base.type, lengths), parts)


@core.must_use_result("tl.advance gives a new block pointer, and leaves the old one where it is.")  # type: ignore[untyped-decorator]
@core.builtin  # type: ignore[untyped-decorator]
def advance(base: Any, offsets: Any, _semantic: Any = None) -> BlockPointer:
    """The block pointer `base`, moved by `offsets` elements along each axis."""
    if not isinstance(base, BlockPointer):
        raise TypeError("tl.advance takes what tl.make_block_ptr gives")
    return base._moved(offsets, _semantic)


def _refuse_mixture(pointer: Any, masks: tuple[Any, ...], checks: tuple[Any, ...]) -> None:
    if not isinstance(pointer, BlockPointer):
        if any(entry != "" for check in checks for entry in _listed(check)):
            raise ValueError("boundary_check and padding_option are for block pointers; use a mask")
    elif any(_plain(mask) is not None for mask in masks):
        raise ValueError("a block pointer takes boundary_check, and neither mask nor other")


@core.builtin  # type: ignore[untyped-decorator]
def load(
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    boundary_check: Any = (),
    padding_option: Any = "",
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    volatile: Any = False,
    _semantic: Any = None,
) -> Any:
    _refuse_mixture(pointer, (mask, other), (boundary_check, padding_option))
    if isinstance(pointer, BlockPointer):
        padding = _plain(padding_option)
        if padding not in (None, "", "zero", "nan"):
            raise ValueError(f"padding_option is {padding!r}, but must be 'zero' or 'nan'")
        if padding == "nan" and not pointer.type.element_ty.is_floating():
            raise ValueError("a block of integers cannot be padded with NaN")
        pointer, mask = pointer._spell_out(boundary_check, _semantic)
        if mask is not None and padding:
            is_float = pointer.dtype.element_ty.is_floating()
            other = float("nan") if padding == "nan" else 0.0 if is_float else 0
    hints = {"cache_modifier": cache_modifier, "eviction_policy": eviction_policy}
    return _plain_load(pointer, mask, other, **hints, volatile=volatile, _semantic=_semantic)


@core.builtin  # type: ignore[untyped-decorator]
def store(
    pointer: Any,
    value: Any,
    mask: Any = None,
    boundary_check: Any = (),
    cache_modifier: Any = "",
    eviction_policy: Any = "",
    _semantic: Any = None,
) -> Any:
    _refuse_mixture(pointer, (mask,), (boundary_check,))
    if isinstance(pointer, BlockPointer):
        pointer, mask = pointer._spell_out(boundary_check, _semantic)
    hints = {"cache_modifier": cache_modifier, "eviction_policy": eviction_policy}
    return _plain_store(pointer, value, mask, **hints, _semantic=_semantic)


def install() -> None:
    """Unless this Triton has block pointers of its own."""
    if "boundary_check" in inspect.signature(_plain_load).parameters:
        return
    load.__doc__, store.__doc__ = _plain_load.__doc__, _plain_store.__doc__
    for function in make_block_ptr, advance, load, store:
        for module in tl, core:
            setattr(module, function.__name__, function)
