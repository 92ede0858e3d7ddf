"""What every kernel does with its sums: `activation((sums + bias) * scale + shift + residual)`."""

import triton
import triton.language as tl
from triton.language.extra import libdevice

from .operands import Tensor, check
from .tiles import PANEL

_PANEL = tl.constexpr(PANEL)
ACTIVATIONS = ("relu", "relu6", "gelu", "gelu_tanh", "silu", "sigmoid")


def epilogue_arguments(
    out: Tensor,
    bias: Tensor | None = None,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
) -> dict[str, object]:
    """Checks them against the result, and names them as the kernels do."""
    by_channel = {"bias": bias, "scale": scale, "shift": shift}
    check("residual", residual, out.shape)
    for name, vector in by_channel.items():
        check(name, vector, out.shape[-1:])
    if activation is not None and activation not in ACTIVATIONS:
        raise ValueError(f"the activation {activation!r} is not one of {', '.join(ACTIVATIONS)}")
    return {"out": out, **by_channel, "residual": residual, "ACTIVATION": activation}


@triton.jit
def lanes(COUNT: tl.constexpr):
    """Offsets have 64 bits, so that no tensor is too large."""
    return tl.arange(0, COUNT).to(tl.int64)


@triton.jit
def program(AXIS: tl.constexpr):
    return tl.program_id(AXIS).to(tl.int64)


@triton.jit
def zero_sums(like, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    TYPE: tl.constexpr = like.dtype.element_ty
    WIDE: tl.constexpr = tl.int32 if TYPE.is_int() else TYPE if TYPE.is_fp64() else tl.float32
    return tl.zeros((ROWS, COLUMNS), WIDE)


@triton.jit
def nearest_integer(x):
    """For results within 16 bits. One instruction both rounds and narrows."""
    return libdevice.rint(x).to(tl.int16)


@triton.jit
def in_panels(block, panel_size, WIDTH: tl.constexpr):
    """Where the columns of a block begin, in weights that are packed in panels."""
    PANELS: tl.constexpr = (WIDTH + _PANEL - 1) // _PANEL
    n = lanes(WIDTH)
    within = n if PANELS == 1 else n // _PANEL * panel_size + n % _PANEL
    return block * PANELS * panel_size + within


@triton.jit
def multiply(left, right, sums):
    """Returns `sums + left @ right`. Neither factor is rounded to the other's type."""
    if left.dtype != right.dtype and not sums.dtype.is_int():
        left, right = left.to(sums.dtype), right.to(sums.dtype)
    return tl.dot(left, right, sums, out_dtype=sums.dtype)


@triton.jit
def activate(x, ACTIVATION: tl.constexpr):
    if ACTIVATION == "relu":
        x = tl.where(x < 0, 0, x)  # a maximum would lose a NaN
    elif ACTIVATION == "relu6":
        x = tl.where(x < 0, 0, tl.where(x > 6, 6, x))
    elif ACTIVATION == "gelu":
        x = 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))
    elif ACTIVATION == "gelu_tanh":
        x = x / (1 + tl.exp(x * (-1.5957691216057308 - 0.07135481627260025 * x * x)))
    elif ACTIVATION == "silu":
        x = x / (1 + tl.exp(-x))
    elif ACTIVATION == "sigmoid":
        x = 1 / (1 + tl.exp(-x))
    return x


@triton.jit
def finish(
    sums, out, bias, residual, starts, live_rows, columns, live_columns, ACTIVATION: tl.constexpr,
    scale=None, shift=None, residual_step=None, low=None, high=None, wanted=None,
):  # fmt: skip
    """Stores a block. `starts` are the offsets of its rows, in `out` and in `residual` alike.

    With `low` and `high`, the results are rounded to integers between those. Of the live
    rows, only the `wanted` ones are stored; the compiler fuses a load better without that mask.
    """
    if scale is not None and sums.dtype.is_int():
        sums = sums.to(tl.float32)
    offsets = starts[:, None] + columns[None, :]
    live = live_rows[:, None] & live_columns[None, :]
    if bias is not None:
        sums += tl.load(bias + columns, live_columns).to(sums.dtype)[None, :]
    if scale is not None:
        sums *= tl.load(scale + columns, live_columns).to(sums.dtype)[None, :]
    if shift is not None:
        sums += tl.load(shift + columns, live_columns).to(sums.dtype)[None, :]
    if residual is not None:
        added = tl.load(residual + offsets, live).to(sums.dtype)
        sums += added if residual_step is None else added * residual_step
    results = activate(sums, ACTIVATION)
    if low is not None:
        results = nearest_integer(tl.minimum(tl.maximum(results, low), high))
    tl.store(out + offsets, results, live if wanted is None else live & wanted[:, None])
