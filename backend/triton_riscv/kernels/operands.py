"""What the kernels' callers need of a tensor, be it NumPy's or torch's, and how they launch.

While a model is exported its sizes may be symbolic. So a size chooses a block only if it is an
`int`, and launches go to a recorder.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray
from triton import JITFunction

from ..launch.arrays import from_numpy

if TYPE_CHECKING:
    import torch

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Union["torch.Tensor", Array]
Extent: TypeAlias = Union[int, "torch.SymInt"]
"""A size along one axis."""
Launcher: TypeAlias = Callable[[JITFunction, tuple[Extent, ...], dict[str, object]], None]


def _run(kernel: JITFunction, grid: tuple[Extent, ...], arguments: dict[str, object]) -> None:
    wrapped = {k: from_numpy(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    kernel[grid](**wrapped)


_launcher: ContextVar[Launcher] = ContextVar("launcher", default=_run)


def launch(kernel: JITFunction, grid: tuple[Extent, ...], /, **arguments: object) -> None:
    _launcher.get()(kernel, grid, arguments)


@contextlib.contextmanager
def launching_with(launcher: Launcher) -> Iterator[None]:
    token = _launcher.set(launcher)
    try:
        yield
    finally:
        _launcher.reset(token)


def strides(tensor: Tensor) -> tuple[Extent, ...]:
    if isinstance(tensor, np.ndarray):
        return tuple(step // tensor.itemsize for step in tensor.strides)
    return tuple(tensor.stride())


def element(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def empty(like: Tensor, *shape: Extent, dtype: str | None = None) -> Tensor:
    if isinstance(like, np.ndarray):
        return np.empty(shape, dtype or like.dtype)
    return like.new_empty(shape, dtype=dtype and getattr(sys.modules["torch"], dtype))


def _is_contiguous(tensor: Tensor) -> bool:
    return tensor.flags.c_contiguous if isinstance(tensor, np.ndarray) else tensor.is_contiguous()


def check(
    name: str, tensor: Tensor | None, shape: Sequence[Extent | None], *, dense: bool = True
) -> None:
    """Refuses a tensor that a kernel would read or write wrongly. `None` in `shape` is any size."""
    if tensor is None:
        return
    sizes = tuple(tensor.shape)
    if len(sizes) != len(shape) or any(
        wanted is not None and wanted != size for wanted, size in zip(shape, sizes, strict=True)
    ):
        expected = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"{name} has the shape {sizes}, but must have ({expected})")
    if dense and not _is_contiguous(tensor):
        raise ValueError(f"{name} must be contiguous, but has the strides {strides(tensor)}")


def check_floats(**tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        if element(tensor) not in ("float16", "bfloat16", "float32", "float64"):
            raise TypeError(f"{name} must hold floats of 16 to 64 bits, not {element(tensor)}")


def check_integers(**tensors: Tensor | None) -> None:
    for name, tensor in tensors.items():
        if tensor is not None and not element(tensor).startswith("int"):
            raise TypeError(f"{name} must hold signed integers, not {element(tensor)}")


def blocks(size: Extent, block: int) -> Extent:
    return (size + block - 1) // block
